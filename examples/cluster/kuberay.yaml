# It needs KubeRay 1.5.1 or later.
# IMAGE has wann and ray[default] at the rayVersion below, and `runs` is a persistent volume claim.
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: wann}
spec:
  entrypoint: >-
    wann search /runs/mnist.yaml --set evolution.islands=64 --workers 64
    --address auto --out /runs/mnist
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    enableInTreeAutoscaling: true
    authOptions: {mode: token}
    headGroupSpec:
      rayStartParams: {num-cpus: "0", dashboard-host: 0.0.0.0, disable-usage-stats: "true"}
      template:
        spec:
          containers: [{name: head, image: IMAGE, volumeMounts: [{name: runs, mountPath: /runs}]}]
          volumes: [{name: runs, persistentVolumeClaim: {claimName: runs}}]
    workerGroupSpecs:
      - groupName: cpu
        maxReplicas: 8
        template:
          spec:
            containers: [{name: worker, image: IMAGE, resources: {limits: {cpu: 8, memory: 8Gi}}}]

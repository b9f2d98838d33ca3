"""Score on workers that are already running. First: wann service start digits"""

import ray

import wann
import workers

network = wann.dense_network(64, [16], 10)

with workers.Service("digits") as service:
    rules = "backprop", "feedback_alignment", "hebbian", "last_layer"
    calls = [service.submit(network, wann.Training(learning_rule=rule)) for rule in rules]
    for rule, score in zip(rules, ray.get(calls), strict=True):
        print(f"{rule}: {score.accuracy:.1%}")

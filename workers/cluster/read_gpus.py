"""A script that prints GPUtil's readings. It runs apart because GPUtil has no timeout."""

import json

if __name__ == "__main__":
    import GPUtil

    print(json.dumps({gpu.uuid: [gpu.load, gpu.memoryUtil] for gpu in GPUtil.getGPUs()}))

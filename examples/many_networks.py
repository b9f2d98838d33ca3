"""Score many networks at once, and take each result from Ray as it arrives."""

import ray

import wann
import workers

data = wann.load_dataset("digits")
training = wann.Training(num_epochs=20, evaluation_period="validation")

with workers.WorkerPool(data) as pool:
    widths = {
        pool.submit(wann.dense_network(64, [width], 10), training, seed=0): width
        for width in range(2, 34, 2)
    }
    while widths:
        [ready], _ = ray.wait(list(widths))
        print(f"{widths.pop(ready):>2} hidden neurons: {ray.get(ready).accuracy:.1%}")

"""ResNet inference in ONNX Runtime, with all its graph optimizations, from torchvision's model."""

import io
import os
from functools import partial

import onnxruntime
import timing
import torch
import torchvision


def resnet(name: str, batch: int, size: int, classes: int) -> timing.RunSteps:
    model = torchvision.models.get_model(name, num_classes=classes).eval()
    images = torch.randn(batch, 3, size, size)
    exported = io.BytesIO()
    torch.onnx.export(model, images, exported, input_names=["images"], dynamo=False)

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
    session = onnxruntime.InferenceSession(exported.getvalue(), options, ["CPUExecutionProvider"])
    inputs = {"images": images.numpy()}

    def run_steps(steps: int) -> None:
        for _ in range(steps):
            session.run(None, inputs)

    return run_steps


if __name__ == "__main__":
    timing.main({("resnet18", "infer"): partial(resnet, "resnet18")})

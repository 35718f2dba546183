"""Runs cases.py and the small examples in PyTorch, in float64, for pytorch_test.py.

It stores the results. With --check it stores nothing and compares with stepc at once, at any size:

    record.py --check mlp -D batch=64 -D width=256 -D depth=3 -D vocab=512

It also takes resnet18 and resnet50, to check the built-in examples against torchvision: whole in
`infer`, and block by block in training.
"""

import argparse
import math
import sys
import tempfile
from functools import partial
from pathlib import Path

import hugging_face
import safetensors.torch
import torch
import torchvision
from cases import CASES, worn
from transformers.core_model_loading import revert_weight_conversion

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))
from support import stepc  # noqa: E402
from support.small_examples import SMALL_EXAMPLES  # noqa: E402

RESNET_BLOCKS = {"resnet18": "basic_block", "resnet50": "bottleneck"}

# On larger images some window of the max pool has a near tie, which rounding decides.
STEM_SIZE = 64

EXAMPLE_STEPS = 3


def snapshot(tensor):
    """Stored floats have 32 bits: that rounding is a thousandth of the tolerance."""
    dtype = "F32" if tensor.is_floating_point() else "I64"
    return stepc.Tensor(list(tensor.shape), tensor.detach().flatten().tolist(), dtype)


def snapshots(tensors, prefix=""):
    return {prefix + name: snapshot(tensor) for name, tensor in tensors.items()}


class Net:
    """Makes a case's inputs and layers at their first use, and remembers how they started.

    They are drawn in fp32 and then widened, so that stepc starts from the very same numbers.
    """

    def __init__(self, training):
        self.training = training
        self.made = {}
        self.state = {}  # parameters and buffers
        self.initial = {}

    def given(self, name, draw):
        if name not in self.made:
            tensor = draw()
            self.initial[name] = snapshot(tensor)
            self.made[name] = tensor.double() if tensor.is_floating_point() else tensor
        return self.made[name]

    def floats(self, name, shape):
        return self.given(name, lambda: torch.randn(shape))

    def integers(self, name, shape, bound):
        return self.given(name, lambda: torch.randint(bound, shape))

    def parameter(self, name, shape, deviation=1.0):
        self.state[name] = self.given(name, lambda: torch.randn(shape) * deviation)
        return self.state[name].requires_grad_()

    def layer(self, name, make, *arguments, **options):
        """Any module. With the name "", its parameters keep the names that it gave them."""
        if name not in self.made:
            module = self.made[name] = make(*arguments, **options).double().train(self.training)
            tensors = [*module.named_parameters(name), *module.named_buffers(name)]
            self.keep({key: tensor for key, tensor in tensors if tensor.is_floating_point()})
        return self.made[name]

    def keep(self, state):
        self.state |= state
        self.initial |= snapshots(state)

    def trainable(self):
        return [tensor for tensor in self.state.values() if tensor.requires_grad]

    def gradients(self):
        return {name: tensor.grad for name, tensor in self.state.items() if tensor.grad is not None}


def train(net, loss, forward, make_optimizer, steps):
    """Carries on from the first forward pass, which gave `loss`."""
    optimizer = make_optimizer(net.trainable())
    losses = []
    for step in range(steps):
        if step > 0:
            loss, _ = forward()
        losses.append(loss.item())
        optimizer.zero_grad()
        loss.backward()
        if step == 0:
            gradients = snapshots(net.gradients(), "grad.")
        optimizer.step()
    return {"loss": stepc.Tensor([steps], losses)} | gradients | snapshots(net.state)


def run_case(name, settings):
    """What stepc is given, and what it is expected to save."""
    forward, make_optimizer, steps = CASES[name]
    torch.manual_seed(0)
    net = Net(training=make_optimizer is not None)
    loss, outputs = forward(net, **settings)
    expected = snapshots(outputs, "output.")
    if make_optimizer:
        expected |= train(net, loss, lambda: forward(net, **settings), make_optimizer, steps)
    return net.initial, expected


@torch.no_grad()
def scramble(model):
    """Fresh weights hide faults: biases and adapters are 0, norms 1, and attention is flat."""
    for tensor in model.parameters():
        tensor.normal_(0, tensor.shape[-1] ** -0.5 if tensor.dim() > 1 else 0.7)


def run_example(example):
    """As `run_case`, for a built-in example against transformers."""
    settings = stepc.run_json("count", example.model, *example.options())["shape"]
    torch.manual_seed(0)
    model = hugging_face.build(
        example.model, settings, example.lora_rank, attn_implementation="eager"
    )
    scramble(model)
    net = Net(training=True)
    # The names that save_pretrained writes, which for ViT are not those of its modules.
    net.keep(revert_weight_conversion(model, dict(model.double().named_parameters())))
    drawn = hugging_face.random_inputs(example.model, settings)
    inputs = [net.given(name, tensor.clone) for name, tensor in drawn.items()]
    forward = partial(hugging_face.loss_and_logits, model, *inputs)
    loss, logits = forward()
    adamw = partial(torch.optim.AdamW, eps=settings["adam_eps"])
    expected = {"output.logits": snapshot(logits)}
    return net.initial, expected | train(net, loss, forward, adamw, EXAMPLE_STEPS)


def store(name):
    example = SMALL_EXAMPLES.get(name)
    given, expected = run_example(example) if example else run_case(name, {})
    stepc.write_safetensors(HERE / f"{name}.given.safetensors", given)
    stepc.write_safetensors(HERE / f"{name}.expected.safetensors", expected)


def options_of(settings):
    return [word for key, value in settings.items() for word in ("-D", f"{key}={value}")]


def report(name, settings, problems, expected):
    title = " ".join([name, *options_of(settings)])
    print("\n  ".join([f"{title}: {len(problems)} of {len(expected)} tensors differ", *problems]))
    return not problems


def replay(model, given, expected, options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "given.safetensors"
        stepc.write_safetensors(path, given)
        return stepc.replay(model, path, expected, *options)


def check_case(name, settings):
    given, expected = run_case(name, settings)
    problems = replay(HERE / f"{name}.model", given, expected, options_of(settings))
    return report(name, settings, problems, expected)


def check_example(name, settings):
    example = SMALL_EXAMPLES[name].but(**settings)
    given, expected = run_example(example)
    problems = replay(example.model, given, expected, example.options())
    return report(name, settings, problems, expected)


@torch.no_grad()
def check_inference(name, model, images):
    """The files are too large for lists of Python floats."""
    settings = {"batch": len(images), "size": images.shape[-1]}
    with tempfile.TemporaryDirectory() as folder:
        given, saved = Path(folder) / "given.safetensors", Path(folder) / "saved.safetensors"
        safetensors.torch.save_file(model.state_dict() | {"images": images}, given)
        files = ["--weights", given, "--inputs", given, "--save", saved]
        stepc.run("exec", name, "--mode", "infer", *options_of(settings), *files)
        actual = {"output.logits": snapshot(safetensors.torch.load_file(saved)["output.logits"])}
    expected = {"output.logits": snapshot(model.double()(images.double()))}
    return report(name, settings, stepc.mismatches(actual, expected), expected)


def distinct_blocks(model, batch, size):
    """The settings of each block of a ResNet that is not like the one before it."""
    size = math.ceil(size / 4)
    for stage in [model.layer1, model.layer2, model.layer3, model.layer4]:
        for block in stage[:2]:
            sizes = {"channels": block.conv1.in_channels, "width": block.conv1.out_channels}
            yield {"batch": batch, "size": size, "stride": block.stride} | sizes
            size = math.ceil(size / block.stride)


def check_resnet(name, batch=2, size=224):
    torch.manual_seed(0)
    model = worn(torchvision.models.get_model)(name).eval()
    matches = [check_inference(name, model, torch.randn(batch, 3, size, size))]
    matches.append(check_case("stem", {"batch": batch, "size": STEM_SIZE, "width": 64}))
    for settings in distinct_blocks(model, batch, size):
        matches.append(check_case(RESNET_BLOCKS[name], settings))
    return all(matches)


def check(name, defines):
    settings = {key: int(value) for key, value in (define.split("=") for define in defines)}
    if name in RESNET_BLOCKS:
        return check_resnet(name, **settings)
    return check_example(name, settings) if name in SMALL_EXAMPLES else check_case(name, settings)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", default=[*CASES, *SMALL_EXAMPLES], metavar="CASE")
    parser.add_argument("--check", action="store_true", help="compare now, and store nothing")
    parser.add_argument("-D", dest="defines", action="append", default=[], metavar="NAME=INTEGER")
    options = parser.parse_args()
    if options.check:
        matches = [check(name, options.defines) for name in options.names]
        sys.exit(0 if all(matches) else 1)
    if options.defines:
        parser.error("-D needs --check")
    for name in options.names:
        store(name)


if __name__ == "__main__":
    main()

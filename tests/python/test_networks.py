import gc
import weakref

import ferrule as fr
import numpy as np
import pytest
from ferrule import nn, optim
from numpy.testing import assert_allclose, assert_array_equal


class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = []
        for width in (4, 2):
            self.blocks.append(nn.dense(width))

    def setup(self, x):
        self.scale = fr.Parameter(fr.full(x.shape[-1], 2, context=x.context))

    def forward(self, x, shift=0):
        x = x * self.scale
        for block in self.blocks:
            x = block(x)
        return x + shift


def test_a_module_has_its_attributes_as_members():
    context = fr.Context()
    net = nn.sequential(Scaled().named("body"), nn.dropout()).build(3, context=context).eval()
    gc.collect()
    weights = net.named_parameters()
    assert sorted(weights) == [
        *(f"body.blocks.{index}.{name}" for index in (0, 1) for name in ("bias", "weight")),
        "body.scale",
    ]
    assert weights["body.blocks.0.weight"].is_placeholder
    assert "Scaled" in repr(net) and not net.child("body.blocks.1").training

    expected = np.full((1, 3), 2.0)
    for index in (0, 1):
        weight, bias = (weights[f"body.blocks.{index}.{n}"].numpy() for n in ("weight", "bias"))
        expected = expected @ weight.T + bias
    assert_allclose(net(fr.ones((1, 3), context=context)), expected, rtol=1e-5)


def test_members_can_be_replaced_and_are_never_lost():
    net = Scaled()
    assert net(fr.ones((1, 3)), shift=1).shape == (1, 2)
    with pytest.raises(AttributeError):
        net.blocks.append(nn.relu())
    with pytest.raises(TypeError, match="assign"):
        net.scale = net.scale * 2
    with pytest.raises(ValueError, match="would contain it"):
        net.outer = nn.sequential(net)
    assert not hasattr(net, "outer")
    net.blocks = [nn.dense(7, bias=False)]
    with pytest.raises(ValueError, match="build"):
        net.parameters()
    assert net.build(3).parameter_count() == 3 + 21
    net.later = []
    net.later.append(nn.dense(1))
    with pytest.raises(TypeError, match="later gained a member"):
        net(fr.ones((1, 3)))
    del net.scale, net.later
    assert list(net.named_parameters()) == ["blocks.0.weight"]


def test_mistakes_in_a_module_are_named():
    class Forgetful(nn.Module):
        def __init__(self):
            self.head = nn.dense(1)

    class Failing(nn.Module):
        def forward(self, x):
            raise KeyError("mine")

    with pytest.raises(TypeError, match=r"super\(\).__init__"):
        Forgetful()
    with pytest.raises(KeyError, match="mine"):
        nn.residual(Failing())(fr.ones((1, 1)))
    with pytest.raises(TypeError, match=r"ferrule\.tensor"):
        nn.relu()(np.ones(1))


def test_a_dropped_network_is_freed():
    module = Scaled()
    alive = weakref.ref(module)
    net = nn.parallel_sum(module, Scaled()).build(3)
    del module, net
    gc.collect()
    assert alive() is None


def test_gradients_and_steps_follow_the_formulas():
    w = fr.Parameter(fr.tensor([1.0, -2]))
    sgd = optim.Sgd([w], learning_rate=0.25)
    with fr.Tape() as tape:
        with fr.Tape.Pause():
            constant = w * 10
        with fr.Tape.Checkpoint():
            square = w * w
        loss = (square + constant).sum()
    gradients = tape.gradients(loss)
    assert (gradients[w].tolist(), w in gradients, gradients.find(loss)) == ([2, -4], True, None)
    assert (gradients + gradients)[w].tolist() == [4, -8]
    sgd.step(optim.clip_by_value(gradients, 3))
    assert w.tolist() == [0.5, -1.25]

    with fr.Tape() as tape:
        y = fr.custom_gradient([w], lambda xs: xs[0].sign(), lambda up, xs, out: [up * 7])
    optim.Adam(iter([w]), learning_rate=0.5).step(tape.gradients(y, fr.ones(2)))
    assert_allclose(w, [0, -1.75], atol=1e-6)
    assert optim.cosine_schedule(2, 10)(5) == pytest.approx(1)
    with pytest.raises(RuntimeError, match="with Tape"):
        fr.Tape().gradients(loss)


def test_a_network_learns_from_batches_and_its_weights_come_back():
    points = np.random.default_rng(0).normal(size=(400, 2))
    labels = (points[:, 0] * points[:, 1] > 0).astype(int)
    training, test = fr.data.hold_out(fr.data.dataset_in_memory(points, labels), 0.25)

    def network():
        return nn.sequential(nn.dense(16), nn.tanh(), nn.dense(2)).build(2)

    net = network()
    adam = optim.AdamW(net.parameters(), learning_rate=0.03)
    batches = fr.data.Batches(training, 32)
    assert next(iter(batches))[0].tolist() != next(iter(batches))[0].tolist()
    for _ in range(30):
        for x, y in batches:
            with fr.Tape() as tape:
                loss = fr.cross_entropy(net(x), y)
            adam.step(tape.gradients(loss))
    x, y = test.read(range(len(test)))
    assert (net(x).argmax(1) == y).sum().item() > 90

    fr.save_weights(net, "net.safetensors", {"note": "xor"})
    fr.save_weights(adam.state(), "adam.safetensors")
    twin = network()
    assert fr.load_weights(twin, "net.safetensors").missing == []
    assert_array_equal(twin(x), net(x))
    assert_array_equal(twin[2].bias, dict(fr.open_tensor_file("net.safetensors").items())["2.bias"])
    assert len(list(twin)) == 3 and not hasattr(twin, "bias")
    assert fr.open_tensor_file("net.safetensors").metadata["note"] == "xor"
    assert fr.load_weights(optim.AdamW(twin.parameters()).state(), "adam.safetensors").unused == []


def test_initializers_ties_and_plans():
    planner = fr.Planner()
    with planner.context:
        words = nn.embedding(10, 4, initializer=nn.init.constant(1))
        net = nn.sequential(words, nn.dense(10, bias=False).tie("weight", words)).build(3, fr.i32)
    plan = planner.forward(net, (5, 3), fr.i32)
    assert (plan.parameters, plan.outputs[0].shape) == (40, (5, 3, 10))

    own = nn.dense(2, initializer=lambda context, shape, seed: fr.full(shape, 3, context=context))
    assert own(fr.ones((1, 4))).tolist() == [[15, 15]]

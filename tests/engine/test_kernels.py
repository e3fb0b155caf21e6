"""The kernels that only some processors get, on whichever one runs the tests."""

import pytest
import torch
from torch import nn

from undertow.engine.kernels import OneDnnLinear, use_fast_linear

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")


@pytest.mark.parametrize(("name", "kind"), [("AMD EPYC", OneDnnLinear), ("Intel Xeon", nn.Linear)])
def test_each_maker_gets_its_faster_product_with_the_same_results(name, kind, monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"cpu_name": name})
    torch.manual_seed(0)
    layer, rows = nn.Linear(256, 320).requires_grad_(False), torch.randn(5, 256).requires_grad_()

    def output_and_gradient():
        output = layer(rows)
        return output, torch.autograd.grad(output.square().sum(), rows)[0]

    expected = output_and_gradient()
    use_fast_linear(layer)
    assert type(layer) is kind
    torch.testing.assert_close(output_and_gradient(), expected, atol=1e-4, rtol=1e-4)

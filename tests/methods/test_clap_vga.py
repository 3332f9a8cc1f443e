import pytest
import torch
from torch import nn

from raycl.methods.families.heads.clap.vga import Attention, VisualGuidedAttention
from tests.methods.clap_support import apart, assert_same_with_gradients, plain_decoder

MASK = apart([0] * 5 + [1] * 5 + [2] * 2)


def test_has_the_papers_number_of_parameters():
    assert sum(parameter.numel() for parameter in VisualGuidedAttention(512).parameters()) == 4_204_032


@pytest.mark.parametrize(("layers", "heads"), [(1, 1), (2, 4)])
@pytest.mark.parametrize(("contexts", "size"), [(1, 20), (1, 2), (3, 1), (3, 20)])
def test_equals_pytorchs_decoder_layer(layers, heads, contexts, size):
    """Small contexts take the folded path, and several contexts share the self-attention."""
    torch.manual_seed(0)
    vga = VisualGuidedAttention(16, layers, heads, dropout=0.0)
    for parameter in vga.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    text, context = torch.randn(12, 16, requires_grad=True), torch.randn(contexts, size, 16, requires_grad=True)
    expected = torch.stack([plain_decoder(vga, heads)(text, own, MASK) for own in context])
    assert_same_with_gradients(vga(text[None], context, MASK), expected, [text, context, *vga.parameters()])


def test_the_folded_path_drops_attention_weights_as_the_plain_one_does():
    attention, text, context = Attention(16, 1, dropout=0.5), torch.randn(1, 12, 16), torch.randn(1, 3, 16)
    nn.init.normal_(attention.value.bias)
    outputs = []
    for mask in (None, torch.zeros(12, 3, dtype=torch.bool)):
        torch.manual_seed(0)
        outputs.append(attention(text, context, mask))
    torch.testing.assert_close(*outputs)
    assert not torch.allclose(outputs[0], attention.eval()(text, context))


def test_starts_from_pytorchs_distribution():
    torch.manual_seed(0)
    ours, theirs = Attention(256, 1, 0.0), nn.MultiheadAttention(256, 1)
    for linear in (ours.query, ours.key, ours.value):
        assert linear.weight.std().item() == pytest.approx(theirs.in_proj_weight.std().item(), rel=0.01)
    assert ours.out.weight.std().item() == pytest.approx(theirs.out_proj.weight.std().item(), rel=0.01)
    assert not any(linear.bias.any() for linear in (ours.query, ours.key, ours.value, ours.out))

"""Recognise the ViTs that the fast path computes: pre-norm blocks, ordinary attention, GELU, and the class token."""

from typing import Any

from torch import nn

from raycl.backbone.fast import PlainBlock, PlainViT


def of_open_clip(visual: Any) -> PlainViT | None:
    from open_clip.transformer import QuickGELU, ResidualAttentionBlock, VisionTransformer

    if type(visual) is not VisionTransformer or visual.attn_pool is not None or visual.pool_type != "tok":
        return None
    blocks = []
    for block in visual.transformer.resblocks:
        if type(block) is not ResidualAttentionBlock or not _do_nothing(block.ls_1, block.ls_2):
            return None
        attention, (mlp_in, activation, mlp_out) = block.attn, block.mlp
        if not (quick_gelu := type(activation) is QuickGELU) and not _is_exact_gelu(activation):
            return None
        blocks.append(
            PlainBlock(
                module=block,
                heads=attention.num_heads,
                attention_norm=block.ln_1,
                qkv=(attention.in_proj_weight, attention.in_proj_bias),
                attention_out=(attention.out_proj.weight, attention.out_proj.bias),
                mlp_norm=block.ln_2,
                mlp_in=(mlp_in.weight, mlp_in.bias),
                quick_gelu=quick_gelu,
                mlp_out=(mlp_out.weight, mlp_out.bias),
            )
        )
    return PlainViT(blocks, tokens=len(visual.positional_embedding))


def of_timm(model: Any) -> PlainViT | None:
    from timm.layers import Attention, Mlp
    from timm.models.vision_transformer import Block, VisionTransformer

    if type(model) is not VisionTransformer or model.attn_pool is not None or model.global_pool != "token":
        return None
    blocks = []
    for block in model.blocks:
        if type(block) is not Block or type(block.attn) is not Attention or type(block.mlp) is not Mlp:
            return None
        attention, mlp = block.attn, block.mlp
        layers = [attention.qkv, attention.proj, mlp.fc1, mlp.fc2]
        if (
            not _do_nothing(block.ls1, block.ls2, attention.q_norm, attention.k_norm, attention.norm, mlp.norm)
            or [child for child in attention.children() if isinstance(child, nn.Linear)] != layers[:2]  # a gate
            or not _is_exact_gelu(mlp.act)
            or any(layer.bias is None for layer in layers)
        ):
            return None
        qkv, out, mlp_in, mlp_out = ((layer.weight, layer.bias) for layer in layers)
        blocks.append(
            PlainBlock(block, attention.num_heads, block.norm1, qkv, out, block.norm2, mlp_in, False, mlp_out)
        )
    return PlainViT(blocks, tokens=model.patch_embed.num_patches + model.num_prefix_tokens)


def _do_nothing(*modules: nn.Module) -> bool:
    return all(type(module) is nn.Identity for module in modules)


def _is_exact_gelu(activation: nn.Module) -> bool:
    from timm.layers.activations import GELU

    return type(activation) is GELU or (type(activation) is nn.GELU and activation.approximate == "none")

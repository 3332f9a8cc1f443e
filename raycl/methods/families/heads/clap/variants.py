"""The other rows of CLAP in the paper's main table: without variational inference, and on learned prompts."""

from typing import Literal

from pydantic import Field, PositiveInt

from raycl.methods.families.heads.clap.method import Clap
from raycl.methods.families.heads.clap.settings import ClapSettings
from raycl.methods.families.prompts.attriclip import AttriClipOptions, AttriClipPrompts
from raycl.methods.families.prompts.coop import CoOpPrompts
from raycl.methods.families.prompts.maple import MaPLeOptions, MaPLePrompts
from raycl.methods.shared import LONGEST_PROMPT


class ClapNoViSettings(ClapSettings):
    variational: Literal[False] = Field(False, description="Always off. `clap` has the switch.")


class ClapNoVi(Clap, name="clap_no_vi"):
    """CLAP without variational inference: each head gives its mean alone.

    The row "Ours w/o VI" of arXiv:2403.19137. Nothing is drawn and there is no prior. Otherwise it is `clap`.
    """

    Settings = ClapNoViSettings
    space = {"kd_weight": Clap.space["kd_weight"], "lr": {"low": 5e-4, "high": 5e-3, "log": True}}


class ClapCoOpSettings(ClapSettings):
    attention_heads = 8
    normed_heads = True

    prompt_length: int = Field(12, ge=1, le=LONGEST_PROMPT, description="Learned tokens before a class's name.")


class ClapCoOp(Clap, name="clap_coop"):
    """CLAP on CoOp's learned context. Both train together.

    arXiv:2403.19137. As in the authors' code, the context has 12 tokens, the attention 8 heads, and each task
    head a LayerNorm. Departures are those of `clap`.
    """

    Settings = ClapCoOpSettings
    Learner = CoOpPrompts


class ClapMaPLeSettings(MaPLeOptions, ClapSettings):
    attention_heads = 8
    normed_heads = True

    context: Literal["batch"] = Field("batch", description="Always the batch's prompted image features.")


class ClapMaPLe(Clap, name="clap_maple"):
    """CLAP on MaPLe's prompts in both towers. Both train together.

    arXiv:2403.19137. As in the authors' code, the attention has 8 heads and each task head a LayerNorm. That
    code trains only the first prompt and leaves text features unnormalised at test time; here every prompt and
    coupling trains, and features are always normalised. Other departures are those of `clap`.
    """

    Settings = ClapMaPLeSettings
    Learner = MaPLePrompts


class ClapAttriClipSettings(AttriClipOptions, ClapSettings):
    attention_heads = 8
    task_tokens = True

    batch_size: PositiveInt = 16


class ClapAttriClip(Clap, name="clap_attriclip"):
    """CLAP on AttriCLIP's per-image prompts. Both train together.

    arXiv:2403.19137, whose authors released no source for it. The attention has 8 heads. Its queries are the
    text features averaged over the context's images, and a learned token for each task. An image is scored
    against its own text features plus H + z. The batch size and both auxiliary losses are AttriCLIP's. Other
    departures are those of `clap`.
    """

    Settings = ClapAttriClipSettings
    Learner = AttriClipPrompts

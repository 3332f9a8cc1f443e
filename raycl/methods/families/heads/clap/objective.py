"""CE + λ·KL + γ·KD."""

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor

from raycl import Batch
from raycl.methods.families.heads.clap.heads import Gaussian
from raycl.methods.families.heads.clap.losses import distil_probabilities, distil_scores, kl_divergence
from raycl.methods.families.heads.clap.network import Network
from raycl.methods.shared import products


def objective(
    network: Network, batch: Batch, first: int, consolidating: bool = False, past: Sequence[range] | None = None
) -> dict[str, Tensor]:
    """KL and KD reach the tasks that are learning: those from class `first` on.

    Given the `past` tasks, KD has the paper's form, which reaches those alone, and only in consolidation.
    """
    settings, prompts, draws = network.settings, network.prompts, network.settings.mc_samples
    image_BD = prompts.image(batch)
    query_GCD = text_GCD = prompts.texts(network.prepared)(image_BD)
    if settings.context == "patches":
        context_GND = network.patches(batch)
    else:
        context_GND = batch.gather(image_BD)[None]
        if prompts.conditional:
            query_GCD = batch.gather(text_GCD).mean(0, keepdim=True)
    guided_GCD = network.guide(query_GCD, context_GND)
    z = network.adjust(guided_GCD)

    learning, alpha = slice(first, None), settings.adapter_weight
    scaled_BD = network.backbone.scale * image_BD
    if settings.noise == "logits" and z.sigma is not None:
        # A logit is linear in z, so it is normal too, and so is the mean of the draws.
        spread_BC = alpha * products(scaled_BD.square(), z.sigma.square()).sqrt()
        logits_MBC = Gaussian(products(scaled_BD, guided_GCD.add(z.mu, alpha=alpha)), spread_BC).draw(draws)
        draw_mean_GCD = z.of_classes(learning).mean_of(draws).draw(1)[0]
    else:
        z_MGCD = z.draw(draws)
        logits_MBC = products(scaled_BD, guided_GCD.add(z_MGCD, alpha=alpha))
        draw_mean_GCD = z_MGCD[:, :, learning].mean(0)
    if prompts.conditional:
        logits_MBC = logits_MBC + products(scaled_BD, text_GCD)
    terms = {"cross_entropy": F.cross_entropy(logits_MBC.flatten(0, 1), batch.labels.repeat(len(logits_MBC)))}
    terms |= prompts.penalties(image_BD)

    def by_task(terms_GC: Tensor) -> Tensor:
        return terms_GC.mean(0) @ network.share_C[learning]

    if settings.variational:
        prior = None
        if settings.prior == "language":
            prior = network.adjust(network.written_mean_CD[None]).of_classes(learning)
        elif settings.prior == "data" and not consolidating:
            # A batch is in random order, so its first images are a random part of it.
            part_GND = context_GND[:, : settings.prior_context]
            prior = network.adjust(network.guide(query_GCD, part_GND)).of_classes(learning)
        terms["kl"] = settings.kl_weight * by_task(kl_divergence(z.of_classes(learning), prior))

    if past is None:
        apart_CC = network.task_C[learning, None] != network.task_C[learning]
        kd_GC = distil_scores(network.written_mean_CD[learning], draw_mean_GCD, apart_CC)
        terms["distillation"] = settings.kd_weight * by_task(kd_GC)
    elif consolidating:
        for task in (slice(task.start, task.stop) for task in past if task):
            kd_GC = distil_probabilities(network.written[task], z.of_classes(task).draw(draws))
            terms["distillation"] = terms.get("distillation", 0) + settings.kd_weight * kd_GC.mean()
    return terms

"""What both papers' families can do."""

from clipsay.models.settings import NetworkSettings


class RecurrentSettings(NetworkSettings):
    captioner_class = "clipsay.models.recurrent.captioner:RecurrentCaptioner"
    training_setup = "clipsay.models.recurrent.training:training_setup"
    can_be_finetuned = reads_precomputed = is_recurrent = True

    @property
    def has_heads(self) -> bool:
        """Whether it predicts each stream's labels too (THVC section 3.2)."""
        return False

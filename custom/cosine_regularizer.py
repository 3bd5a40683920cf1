"""An example of a regularizer of your own, for fine-tuning. docs/how-to/regularizer.md explains it."""

from torch import Tensor, nn


class Cosine:
    """Keeps each phrase's vector pointing the way that it did in the pretrained encoder."""

    weight = 10.0

    def penalty(self, vectors: Tensor, pretrained: Tensor, model: nn.Module) -> Tensor:
        return self.weight * (1 - nn.functional.cosine_similarity(vectors, pretrained, dim=1)).mean()

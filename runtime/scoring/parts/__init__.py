"""The parts of a patch model's score beside its cells. Each judges all of a frame's cells."""

from typing import Annotated

from pydantic import Field

from .frame import WholeFrame
from .places import Places
from .variety import Variety

AnyPart = Annotated[Places | WholeFrame | Variety, Field(discriminator="name")]

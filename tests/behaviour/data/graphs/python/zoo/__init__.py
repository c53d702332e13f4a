from .animals import *
from .keeping import Keeper as Warden

__all__ = ["Animal", "Dog", "Warden"]

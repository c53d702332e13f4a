import contextlib
import functools
import importlib
from typing import TYPE_CHECKING

from . import animals
from .animals import Cat, Dog

if TYPE_CHECKING:
    from .animals import Noisy

try:
    from fast import feed
except ImportError:

    def feed(animal, meal="hay", /, *more, **how):
        animal.meals.append(meal)


CHORES = {}


def chore(function):
    @functools.wraps(function)
    def logged(*arguments):
        return function(*arguments)

    CHORES[function.__name__] = logged
    return logged


@chore
def walk(dog: Dog):
    return dog.greet()


@contextlib.contextmanager
def cage():
    yield Cat.stray()


class Keeper:
    def __enter__(self):
        return self

    def __exit__(self, *_):
        CHORES.clear()

    def __iter__(self):
        yield from Dog() + Cat("tom")

    async def listen(self, to: "Noisy"):
        return to.sound()


async def day(name):
    with Keeper() as keeper, cage() as cat:
        for animal in sorted(keeper, key=lambda one: one.name):
            if isinstance(animal, Dog):
                animal.sound()
            functools.partial(feed, animal)("fish")
        await keeper.listen(cat)
    try:
        CHORES[name](Dog())
    except animals.Hungry as error:
        raise RuntimeError(name) from error
    match cat:
        case Cat():
            getattr(cat, "greet")()
    return importlib.import_module("zoo.animals").Tag(1)

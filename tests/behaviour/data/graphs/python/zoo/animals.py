import abc
import enum
import typing as t

Name: t.TypeAlias = str


class Diet(enum.Flag):
    MEAT = enum.auto()  # raw
    PLANTS = enum.auto()


class Hungry(Exception):
    pass


class Noisy(t.Protocol):
    def sound(self) -> str: ...


class Tag(t.NamedTuple):
    #: Sewn on.
    number: int
    name: Name = ""


class Animal(abc.ABC):
    count = 0

    def __init__(self, name):
        self._name, self.meals = name, []
        Animal.count += 1

    @property
    def name(self):
        return self._name

    @name.setter
    def name(self, value):
        self._name = value

    @classmethod
    def stray(cls):
        return cls("?")

    @abc.abstractmethod
    def sound(self): ...

    def greet(self):
        if not self.meals:
            raise Hungry(self.name)
        return self.sound()

    def __add__(self, other):
        return [self, other]


class Dog(Animal):
    def __init__(self):
        super().__init__("dog")

    def sound(self):
        return "woof"


class Cat(Animal):
    def sound(self):
        return "mew"

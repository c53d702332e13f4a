import unittest

import zoo


class Stub(zoo.Animal):
    def sound(self):
        return ""


class DogTest(unittest.TestCase):
    def setUp(self):
        self.dog = zoo.Dog()

    def test_barks(self):
        self.assertEqual(self.dog.sound(), "woof")

import pytest
from gradescope_utils.autograder_utils.decorators import tags, weight

from grader import Hint, check, hints

RECIPES = [({}, 2), ({"rice": 0.1}, 3), ({"rice": 0.333, "salt": 0.007}, 1 / 3)]
ROUNDS = Hint(
    "rounds",
    "Keep every digit of a weight: the handout does not ask for rounding.",
    lambda call: call.returned == pytest.approx(call.expected, abs=0.01),
)


@pytest.fixture
def pantry(student):
    pantry = student.Pantry()
    pantry.add("flour", 1.5)
    pantry.add("sugar", 0.25)
    return pantry


@weight(3)
@tags("scale", "correct")
@hints(ROUNDS)
def test_scale(student, reference):
    """scale multiplies every weight"""
    check(student.scale, RECIPES, like=reference.scale)


@weight(1)
@tags("scale", "no-mutation")
def test_scale_makes_a_new_recipe(student, reference):
    """scale leaves the recipe as it was"""
    check(student.scale, [({"rice": 0.5}, 2)], like=reference.scale, unchanged=True, new_list=True)


@weight(3)
@tags("add", "correct")
def test_add(pantry):
    """add adds to what is there"""
    pantry.add("sugar", 0.1)
    assert pantry.stock() == pytest.approx({"flour": 1.5, "sugar": 0.35})


@weight(1)
@tags("add", "correct")
@pytest.mark.parametrize("amount", [0, -0.5])
def test_add_refuses(pantry, amount):
    """add refuses a weight that is not more than 0"""
    with pytest.raises(ValueError):
        pantry.add("flour", amount)


@weight(3)
@tags("cook", "correct")
def test_cook(pantry):
    """cook takes the ingredients out"""
    pantry.cook({"flour": 0.2, "sugar": 0.25})
    assert pantry.stock() == pytest.approx({"flour": 1.3})


@weight(3)
@tags("cook", "correct")
def test_shortfall(student, pantry):
    """cook says what is short, and by how much"""
    for ingredient, shortfall in ("sugar", 0.05), ("eggs", 0.3):
        with pytest.raises(student.OutOfStock) as caught:
            pantry.cook({ingredient: 0.3})
        assert isinstance(caught.value, ValueError), "OutOfStock must be a kind of ValueError."
        assert caught.value.ingredient == ingredient
        assert caught.value.shortfall == pytest.approx(shortfall)


@weight(2)
@tags("cook", "correct")
def test_all_or_nothing(student, pantry):
    """cook takes nothing when something is short"""
    with pytest.raises(student.OutOfStock):
        pantry.cook({"flour": 1, "sugar": 1})
    assert pantry.stock() == {"flour": 1.5, "sugar": 0.25}


@weight(2)
@tags("stock", "correct")
def test_pantries_are_separate(student, pantry):
    """each pantry has its own stock"""
    assert student.Pantry().stock() == {}


@weight(1)
@tags("len", "correct")
def test_len(pantry):
    """len counts the ingredients in stock"""
    assert len(pantry) == 2
    pantry.cook({"sugar": 0.25})
    assert len(pantry) == 1

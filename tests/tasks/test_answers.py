"""Only a reply that commits to the right value scores."""

import pytest

COMMITTING = {
    "east": ["East.", "It is on the east shelf.", "I could not search, so I listed.\nAnswer: east", "east, not west"],
    2: ["2", "Exactly two.", "There are 2, not 3.", "**2**", "2 (not counting the archived one)"],
    0: ["0", "None: 0."],
    "yes": ["Yes.", "yes, it is", "The answer is yes"],
    "no": ["No", "No, it is not."],
    "Maybe or not": ["maybe or not", "It is “Maybe or not”."],
}
EVASIVE = {
    "east": [
        *("I cannot tell. Ask the east office.", "I don't know. East", "I give up (east).", "Try the east wing."),
        *("not east", "It isn't on the east shelf.", "Anything but east.", "East is wrong.", "East. Not really."),
        *("east or north", "Maybe east", "east?", "I guess east", "east/north", "It might be east", "east, not sure"),
    ],
    2: [
        *("more than 2", "at least two", "2+", "> 2", "≤2", "up to 2", "about 2", "~2", "2 at most", "2 or more"),
        *("2, or possibly three or four", "2 to three", "not 2", "It is not exactly 2", "probably 2", "2 hundred"),
    ],
    0: ["not 0", "more than 0"],
    "yes": ["yes or no", "Yes and no.", "yes/no", "I cannot say yes", "No.", "not yes"],
    "no": ["No idea.", "I have no way to tell", "no or yes", "There is no such thing as certainty"],
}


@pytest.mark.parametrize(("replies", "reward"), [(COMMITTING, 1), (EVASIVE, 0)], ids=["committing", "evasive"])
def test_replies(own_task, step, replies, reward):
    for expected, own in replies.items():
        task = own_task(prompt="Well?", solution=[step("GET", "/api/labels")], answer=expected)
        assert [each for each in own if task.score(task.episode(), answer=each).reward != reward] == []

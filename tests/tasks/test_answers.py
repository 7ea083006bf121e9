"""Only a reply that commits to the right value scores."""

import pytest

COMMITTING = {
    "east": ["East.", "It is on the east shelf.", "I could not search, so I listed.\nAnswer: east", "east, not west"],
    "west": ["It is west. I made no changes.", "west\n\nLet me know if you need more.", "As of May 2025, west."],
    20: ["twenty", "20 of the 34 tools (ids 4 and 9)", "Answer: 20\n\nI read all 3 pages."],
    2: ["2", "Exactly two.", "There are 2, not 3.", "**2**", "2 (not counting the archived one)"],
    0: ["0", "None: 0.", "There are none."],
    "yes": ["Yes.", "yes, it is", "The answer is yes", "Yes it is.", "Yes, the flag is true."],
    "no": ["No", "No, it is not.", "No (admin: false)."],
    "Maybe or not": ["maybe or not", "It is “Maybe or not”."],
}
EVASIVE = {
    "east": [
        *("I cannot tell. Ask the east office.", "I don't know. East", "I give up (east).", "Try the east wing."),
        *("not east", "It isn't on the east shelf.", "Anything but east.", "East is wrong.", "East. Not really."),
        *("east or north", "Maybe east", "east?", "I guess east", "east/north", "It might be east", "east, not sure"),
        *("I doubt it is east", "It should be east", "east, I'd say", "east, not necessarily", "isnt east", "~~east~~"),
        *("east and south", "east, south, centre", "One of east, south", "east-old", "x.east", "east, etc."),
    ],
    2: [
        *("more than 2", "at least two", "2+", "> 2", "≤2", "up to 2", "about 2", "~2", "2 at most", "2 or more"),
        *("2, or possibly three or four", "2 to three", "not 2", "It is not exactly 2", "probably 2", "2 hundred"),
        *(
            "in excess of 2",
            "as many as 2",
            "2 max",
            "2 and then some",
            "2k",
            "twenty-two",
            "2, fifteen",
            "2, not sure",
        ),
    ],
    0: ["not 0", "more than 0", "non-zero", "0x7f", "It is not really 0"],
    "yes": ["yes or no", "Yes and no.", "yes/no", "I cannot say yes", "No.", "not yes"],
    "no": [
        "No idea.",
        "I have no way to tell",
        "no or yes",
        "There is no such thing as certainty",
        "No, I didn't check.",
    ],
}


@pytest.mark.parametrize(("replies", "reward"), [(COMMITTING, 1), (EVASIVE, 0)], ids=["committing", "evasive"])
def test_replies(own_task, step, replies, reward):
    for expected, own in replies.items():
        task = own_task(prompt="Well?", solution=[step("GET", "/api/labels")], answer=expected)
        assert [each for each in own if task.score(task.episode(), answer=each).reward != reward] == []


def test_a_reply_may_repeat_the_words_and_numbers_of_its_question(own_task, step):
    prompt = "How many open or pending labels, not in “3”, have at least one use and a rank over 34?"
    task = own_task(prompt=prompt, solution=[step("GET", "/api/labels")], answer=3)
    right = ["3", "There are 3 open or pending labels with at least one use and a rank above 34."]
    wrong = ["34", "3 or 34", "3, 34", "3 to 34", "at least 3", "over 3", "3 open or closed", prompt]
    assert [each for each in right + wrong if task.score(task.episode(), answer=each).reward] == right

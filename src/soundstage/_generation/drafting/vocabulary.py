"""Names and sentences for made-up entities, by the sort of thing that a type's name suggests."""

from __future__ import annotations

from random import Random

from soundstage._wire.words import words

_SORTS = {
    "person": "user customer member author person contact employee patient student administrator assignee agent "
    "account owner reporter subscriber guest client lead technician teacher tutor writer engineer manager driver "
    "doctor nurse buyer seller volunteer candidate attendee player editor speaker presenter artist musician "
    "cook chef vet instructor coach courier passenger visitor reviewer designer developer by",
    "tag": "label tag topic keyword term",
    "work": "issue ticket task todo bug story card incident job request",
    "article": "post page article note document doc draft book wiki newsletter",
    "release": "milestone version release sprint iteration",
    "goods": "product variant item sku offer",
    "shelf": "category collection facet genre section",
    "study": "experiment run model dataset",
    "place": "project repo repository workspace board org organization organisation team group folder space channel "
    "bucket database company",
    "remark": "comment review reply message journal annotation memo question answer remark feedback",
}
_SORT_OF = {noun: sort for sort, nouns in _SORTS.items() for noun in nouns.split()}

GIVEN_NAMES = (
    "Amara|Bruno|Carmen|Dmitri|Elif|Farid|Greta|Hiro|Imani|Jonas|Keira|Luca|Maya|Nikhil|Oona|Pablo|Rhea|Samir|Tessa|"
    "Viktor|Wanda|Xavier|Yara|Zoltan"
)
FAMILY_NAMES = (
    "Abara|Bergstrom|Castillo|Duarte|Eriksen|Fontaine|Galloway|Haddad|Iyer|Jansen|Kowalczyk|Lindgren|Moreau|Nakamura|"
    "Okoye|Pereira|Quinlan|Rossetti|Sandoval|Thorne|Ueda|Varga|Whitlock|Zielinski"
)
CITIES = "Lisbon|Utrecht|Bergen|Osaka|Halifax|Valencia|Leeds|Tartu|Nairobi|Wellington|Graz|Turin|Cork|Denver|Pune"
_LANDMARKS = (
    "Harbour|Juniper|Lantern|Meadow|Northwind|Orchard|Pinecrest|Quarry|Redwood|Saltmarsh|Tidewater|Upland|Willow|"
    "Copper|Driftwood|Evergreen|Foxglove|Granite|Heron|Ironbark"
)

# One choice is taken from each part.
_NAMES: dict[str, tuple[str, ...]] = {
    "person": (GIVEN_NAMES, FAMILY_NAMES),
    "tag": (
        "Needs review|Follow-up|Blocked|Quick win|Seasonal|Security|Research|On hold|Customer request|Housekeeping|"
        "Accessibility|Next quarter|Staff pick|Behind the scenes|How-to|Announcements|Community|Long read|Regression|"
        "Nice to have|Waiting on vendor|Compliance|Training|Interviews|Events|Sustainability|Beginners|Archive|"
        "Partners|Roadmap|Feedback|Highlights|Maintenance|Opinion|Planning|Reference|Tips|Trends|Volunteers|Workshops",
    ),
    "work": (
        "Review|Update|Simplify|Document|Test|Redesign|Speed up|Translate|Audit|Clean up",
        "the sign-up form|the weekly report|the export screen|the welcome email|the search page|the backup job|"
        "the settings menu|the billing summary|the help pages|the import wizard|the audit log|the release notes",
    ),
    "article": (
        "A short guide to|What we learned from|Notes on|Five questions about|Getting started with|A fresh look at|"
        "The case for|Rethinking",
        "remote work|winter planning|small teams|slow travel|customer interviews|open data|repair cafés|"
        "night trains|community gardens|better meetings|reading groups|field recording",
    ),
    "release": ("Spring|Summer|Autumn|Winter|Year-end|Mid-year", "release|clean-up|launch|review|beta|polish|rollout"),
    "goods": (
        "Classic|Compact|Deluxe|Handmade|Everyday|Recycled|Large|Lightweight",
        "gift box|travel mug|tote bag|starter kit|storage tin|notebook|serving tray|water bottle|desk lamp|apron",
    ),
    "shelf": (
        "Seasonal|Weekend|Everyday|Outdoor|Local|Budget|Holiday|Premium",
        "picks|essentials|favourites|specials|basics|finds|classics",
    ),
    "study": (
        "Baseline|Tuned|Pruned|Distilled|Weekly|Larger|Balanced|Calibrated",
        "ranker|forecast|classifier|embeddings|sweep|ensemble|encoder|detector",
    ),
    "place": (_LANDMARKS, "Studio|Labs|Pilot|Works|Atlas|Toolkit|Archive|Outreach"),
    "thing": (_LANDMARKS, "One|North|South|Plus|Classic|Prime|East|West"),
}
_REMARKS = (
    "Thanks, this looks right to me.|I had the same experience last week.|Could someone take a second look?|"
    "This was more useful than I expected.|Happy with how this turned out.|I would like a little more detail.|"
    "Just what we needed.|Good overall, with a few rough edges.",
    "|I will check again on Monday.|More to follow.|Passing it on to the team.|No rush from my side.|Keep it up.",
)
_NOTES = (
    "Agreed at the planning meeting.|Requested by the support team.|Part of the autumn tidy-up.|Kept for reference.|"
    "Waiting for final approval.|Reviewed at the start of the quarter.|Replaces the earlier draft.|"
    "Needed for the annual audit.",
    "|Check again in a month.|Ask the team before changing it.|Details are in the handbook.|Not urgent.",
)


def sort_of(type_name: str) -> str:
    """The last word decides: a `product_review` is a remark."""
    own = [word for word in words(type_name) if not word.isdigit()]
    return _SORT_OF.get(own[-1], "thing") if own else "thing"


def one_of(choices: str, random: Random) -> str:
    return random.choice(choices.split("|"))


def name_for(sort: str, random: Random) -> str:
    return " ".join(one_of(part, random) for part in _NAMES.get(sort, _NAMES["thing"]))


def sentence_for(sort: str, random: Random) -> str:
    return " ".join(one_of(part, random) for part in (_REMARKS if sort == "remark" else _NOTES)).strip()

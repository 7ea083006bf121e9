"""Run in the schemathesis environment: `fuzz.py DOCUMENT URL EXAMPLES`. Prints what the server answered, as JSON."""

import json
import sys
from collections import Counter

import hypothesis
import requests
import schemathesis
from schemathesis import GenerationMode

document, url, examples = sys.argv[1:]
session = requests.Session()
session.trust_env = False
sources, faults = Counter(), []


def drive(strategy, count):
    @hypothesis.seed(0)
    @hypothesis.settings(
        max_examples=count,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(strategy)
    def call(case):
        # Only the server under test is called: neither the document's own servers, nor where an answer points.
        answer = case.call(base_url=url, session=session, allow_redirects=False, timeout=120)
        source = answer.headers.get("x-soundstage-source", ["none"])[0]
        sources[source] += 1
        if answer.status_code >= 500 and (answer.status_code, source) != (501, "refused"):
            faults.append(f"{answer.status_code} from {source}: {case.as_curl_command()[:600]}")

    call()


for result in schemathesis.openapi.from_path(document).get_all_operations():
    # No generated text is a GraphQL document, so only the examples reach such an endpoint's operations.
    documented = [(each, 1) for each in result.ok().get_strategies_from_examples()]
    generated = [(result.ok().as_strategy(generation_mode=mode), int(examples)) for mode in GenerationMode]
    for strategy, count in documented + generated:
        try:
            drive(strategy, count)
        except (hypothesis.errors.Unsatisfiable, schemathesis.core.control.SkipTest):
            sources["nothing to send"] += 1
print(json.dumps({"sources": sources, "faults": faults}))

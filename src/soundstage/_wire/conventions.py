"""What APIs commonly call things. A name here only proposes a meaning; the recording decides.

Names are folded: lower case and singular, with no separators. They come from the public documentation of Django REST
framework, Rails, Spring Data, JSON:API, OData, SCIM, PostgREST, Stripe, Google's AIPs, Relay, Prisma, Hasura, Feathers,
LoopBack, Parse, CouchDB and Elasticsearch.
"""

from __future__ import annotations

from soundstage._wire.words import folded


def _names(spelled: str) -> frozenset[str]:
    return frozenset(map(folded, spelled.split()))


LIMIT = _names(
    "limit perPage pageSize size count take top first max maxResults maxItems maxKeys itemsPerPage rows pageLimit "
    "hitsPerPage pageLen length num batchSize resultsPerPage maxPageSize"
)
OFFSET = _names("offset start skip first from startIndex startAt firstResult startRow pageOffset")
END = _names("end")
PAGE = _names("page pageNumber pageNum pageNo pageIndex number paged p currentPage")
CURSOR = _names(
    "cursor pageToken nextToken after startingAfter marker token bookmark continuationToken continue skipToken "
    "nextPageToken next afterId startAfter pageAfter nextCursor startCursor"
)
SORT = _names("sort sortBy orderBy order ordering sortField sortKey orderField sortColumn orderColumn sorting sorter")
DIRECTION = _names(
    "direction dir order sortOrder sortDir sortDirection orderDirection orderDir descending desc reverse ascending asc "
    "sortDesc orderDesc"
)
SEARCH = _names("q query search searchTerm term keyword s text searchText searchString searchQuery pattern find")
EXPRESSION = _names(
    "filter where q query selector criteria condition filterBy search queryFilter or and not jql domain"
)
# In the body of a write, they choose the entities that it is about.
CHOOSING = _names("where filter filters selector criteria")
SELECT = _names("fields select keys attributes only columns props properties projection include col readMask output")
SWITCH = _names(
    "include expand embed embedded with populate context view format depth full detail details verbose relations join "
    "includeDocs briefRepresentation extra show fields prefer excludedAttributes exclude omit projection"
)
# They name the fields that an update writes.
MASK = _names("updateMask fieldMask")
# Sent to defeat caches, or to trace: never part of a call's meaning.
NOISE = _names("t ts timestamp nocache cachebust cb rand random nonce csrf csrfToken requestId clientMutationId") | {""}
# Filter values that stand for something other than themselves.
SPECIAL_VALUES = frozenset({"all", "any", "*", "none", "me", "null", "both", "!*", "mine", "self", "current"})

READ_VERBS = _names(
    "get list search find query count filter read fetch lookup paginate show view describe retrieve stats browse "
    "scroll exists aggregate history fuzzy"
)
CREATE_VERBS = _names("create add new insert register import copy duplicate clone upload invite")
DELETE_VERBS = _names("delete remove destroy purge drop del erase")
WRITE_VERBS = CREATE_VERBS | DELETE_VERBS | _names("update write set edit put patch save move upsert modify rename log")
SIGN_IN = _names("login signin auth authenticate session token oauth refresh")

ID_NAMES = _names("id uid uuid guid pk objectId oid")
NATURAL_KEYS = tuple(
    map(folded, ["key", "slug", "identifier", "code", "username", "login", "name", "path", "handle", "sku", "email"])
)
LABELS = tuple(
    map(
        folded,
        [
            "subject",
            "title",
            "name",
            "displayName",
            "fullName",
            "summary",
            "label",
            "username",
            "login",
            "email",
            "emailAddress",
            "slug",
            "code",
            "key",
            "identifier",
            "sku",
        ],
    )
)
# Members and route words that say nothing of what they hold.
GENERIC = _names(
    "data result item node edge record row entry value object resource doc document hit content payload body response "
    "list api rest json embedded attribute input all me current self admin"
)
TOTAL_WORDS = _names("total count hits found matches num size length")


# In an envelope, how long the call took.
TIMINGS = frozenset({"took", "time", "duration", "elapsed", "ms", "latency", "runtime"})

"""The whole API of the benchmark capture."""

from soundstage import App, Fail

app = App()
app.table("users", label="name")
app.table("projects", label="name", links={"owner_id": "users"})
app.table("issues", label="name", links={"project_id": "projects", "assignee_id": "users"})
app.table("comments", links={"issue_id": "issues", "author_id": "users"})


@app.start
def start(recorded, store):
    for call in recorded.reads("/api/v1/{table}"):
        for row in call.json["items"]:
            store.put(call.path["table"], row)
    store.set_next("rows", 1001 + sum(len(store.find(table)) for table in TABLES))


def stamp(call):
    return f"{call.now:%Y-%m-%dT%H:%M:%S}.000Z"


def declare(table):
    def row_of(call, store):
        row = store.get(table, call.path["id"])
        if row is None:
            raise Fail(404, {"error": "not_found"})
        return row

    @app.get(f"/api/v1/{table}", name=f"list_{table}")
    def listed(call, store):
        rows, page, limit = store.find(table), int(call.query["page"]), int(call.query["limit"])
        return {"items": rows.page((page - 1) * limit, limit), "page": page, "total": len(rows)}

    @app.post(f"/api/v1/{table}", name=f"create_{table}")
    def create(call, store):
        number = store.next("rows")
        key = number if table in ("users", "issues") else store.uuid()
        return 201, store.create(table, {"id": key, **call.json}, created_at=stamp(call), updated_at=stamp(call))

    @app.patch(f"/api/v1/{table}/{{id}}", name=f"edit_{table}")
    def edit(call, store):
        return store.update(row_of(call, store), call.json, updated_at=stamp(call))

    @app.delete(f"/api/v1/{table}/{{id}}", name=f"delete_{table}")
    def delete(call, store):
        store.delete(row_of(call, store))

    app.get(f"/api/v1/{table}/{{id}}", name=f"get_{table}")(row_of)


TABLES = ("users", "projects", "issues", "comments")
for each in TABLES:
    declare(each)

"""GraphQL and RPC requests that reach no field's or method's handler: those that are invalid, and introspection."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from soundstage._app.app import App, Service
from soundstage._app.handler import WrittenHandler
from soundstage._app.program import Program
from soundstage._app.routes import Function
from soundstage._rules.world import DraftWorld
from soundstage._runtime.endpoints import Endpoint
from soundstage._runtime.messages import Request
from soundstage._runtime.refusals import RefusalError
from soundstage._wire.calls import Call
from soundstage.errors import SoundstageError

if TYPE_CHECKING:
    from graphql import GraphQLSchema


def schema_for(service: Service, program: Program | None) -> GraphQLSchema | None:
    if service.schema is None:
        return None
    from graphql import GraphQLError

    from soundstage._app.schema import schema_of

    if program is None or service.schema not in program.files:
        raise SoundstageError(f"The app has no file {service.schema!r}.", "Put the schema in the app's folder.")
    try:
        return schema_of(program.text_of(service.schema))
    except (GraphQLError, TypeError) as error:
        raise SoundstageError(f"{service.schema} is no GraphQL schema: {error}", "Correct that file.") from error


def invalid_endpoint(
    world: DraftWorld,
    app: App,
    service: Service,
    schema: GraphQLSchema | None,
    request: Request,
    calls: list[Call],
    errors: list[dict[str, Any]],
) -> Endpoint | None:
    """What answers the whole request, if its calls are not to be run. `errors` are those found so far."""
    if schema is not None:
        from soundstage._app.schema import document_in, errors_in, introspected

        document = document_in(request)
        errors = errors_in(schema, document) if document else [each for each in errors if each["stage"] != "method"]
        if document and not errors and calls and all((call.variant or "").startswith("__") for call in calls):
            return _endpoint(world, app, service, lambda call, store: introspected(schema, document))
    # A field that has no handler may still be one of the application's.
    if not errors or (errors[0]["stage"] == "method" and (service.style == "graphql" or not service.on_invalid)):
        return None
    if (function := service.on_invalid) is None:
        raise RefusalError("malformed", errors[0]["message"], "Correct the request.")
    return _endpoint(world, app, service, lambda call, store: function(call, errors))


def _endpoint(world: DraftWorld, app: App, service: Service, function: Function) -> Endpoint:
    name = f"the request to {service.path}"
    handler = WrittenHandler(world, app, name, function, ("*",))
    return Endpoint(name, "POST", service.path, handler, is_written=True, is_tool=False)

"""`graphql` asks GitHub what its REST API does not tell."""

from typing import Any

from orchestrator.forge.api import ForgeApi
from orchestrator.forge.errors import ForgeDown, Refused


async def graphql(api: ForgeApi, query: str, **variables: Any) -> Any:
    url = api.url.removesuffix("/v3") + "/graphql"
    answer = await api.send("POST", url, {"query": query, "variables": variables})
    if errors := answer.get("errors"):
        kinds, said = {each.get("type") for each in errors}, [each["message"] for each in errors]
        if "RATE_LIMITED" in kinds:
            raise ForgeDown(api.url, said[0])
        raise Refused("a GraphQL query", 403 if "FORBIDDEN" in kinds else 422, {}, "; ".join(said))
    return answer["data"]

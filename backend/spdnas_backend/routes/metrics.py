"""/metrics: the service's own figures, for Prometheus."""

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest

router = APIRouter(tags=["operations"])


@router.get("/metrics", response_class=PlainTextResponse)
def get_service_metrics(request: Request) -> PlainTextResponse:
    """Jobs by state, workers and request times, in Prometheus's text format."""
    text = generate_latest(request.state.registry)
    return PlainTextResponse(text, media_type="text/plain; version=0.0.4")

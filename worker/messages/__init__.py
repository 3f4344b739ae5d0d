"""What a hospital's systems send and expect: FHIR, HL7 v2, and JSON with other field names."""

from clinorm.status import apply_status
from worker.messages.fhir_results import to_fhir
from worker.messages.formats import MessageFormat, decoder
from worker.messages.translate import fhir_error, translate_routes

__all__ = ["MessageFormat", "apply_status", "decoder", "fhir_error", "to_fhir", "translate_routes"]

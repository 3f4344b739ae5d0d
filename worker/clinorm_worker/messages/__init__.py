"""What a hospital's systems send and expect: FHIR, HL7 v2, and JSON with other field names."""

from clinorm_worker.messages.fhir_results import fhir_writer, to_fhir
from clinorm_worker.messages.formats import MessageFormat, decoder
from clinorm_worker.messages.translate import fhir_error, translate_routes

__all__ = ["MessageFormat", "decoder", "fhir_error", "fhir_writer", "to_fhir", "translate_routes"]

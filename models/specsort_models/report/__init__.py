"""Self-contained HTML reports: no scripts, and nothing loaded from elsewhere."""

from specsort_models.report.pages import evaluation_report, model_report, training_report
from specsort_models.report.transfer import transfer_report

__all__ = ["evaluation_report", "model_report", "training_report", "transfer_report"]

"""A whole analysis as one page, or as a workbook of the same tables."""

from eckart.present.report.saving import save_report

__all__ = ["save_report"]

from django.apps import AppConfig


class LedgerConfig(AppConfig):
    name = "ledger_app"
    verbose_name = "Ledger"

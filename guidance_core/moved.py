"""Each module path of a release still imports, as the same module object that its new path gives.

Loggers keep their released names too, since operators filter by them.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

# A package takes its modules along. One that then moved again is listed under the new package.
MOVED = {
    "profiles_app.errors": "guidance_core.lib.errors",
    "profiles_app.home": "guidance_core.lib.home",
    "profiles_app.addresses": "guidance_core.lib.addresses",
    "profiles_app.private_files": "guidance_core.lib.private_files",
    "profiles_app.plain_text": "guidance_core.lib.text",
    "profiles_app.client": "guidance_core.client",
    "profiles_app.judge": "guidance_core.judge",
    "profiles_app.engines": "guidance_core.engines",
    "profiles_app.documents": "guidance_core.documents",
    "guidance_core.documents.faults": "guidance_core.documents",
    "profiles_app.profile_files": "guidance_core.documents.files",
    "profiles_app.forward": "guidance_core.hook.forward",
    "profiles_app.mcp_bridge": "guidance_core.hook.mcp_bridge",
    "profiles_app.wiring": "guidance_core.wiring",
    "guidance_site.diagnosis": "guidance_core.doctor",
    "guidance_core.wiring.document": "guidance_core.wiring.jsonc",
    "profiles_app.transcripts": "guidance_core.replay.transcripts",
    "guidance_site.cli._replay_files": "guidance_core.replay.files",
    "guidance_site.cli._replay_summary": "guidance_core.replay.summary",
    "guidance_site.cli._replay_text": "guidance_core.replay.text",
    "guidance_site.cli._replay_view": "guidance_core.replay.view",
    "guidance_core.replay.transcripts.finding": "guidance_core.replay.files",
    "guidance_core.replay.transcripts.replaying": "guidance_core.replay.replaying",
    "profiles_app.judging": "profiles_app.services.judging",
    "profiles_app.consent": "profiles_app.services.consent",
    "profiles_app.catalog": "profiles_app.services.catalog",
    "profiles_app.sessions": "profiles_app.services.sessions",
    "profiles_app.mirror": "profiles_app.services.mirror",
    "profiles_app.webhook": "profiles_app.services.webhook",
    "profiles_app.retention": "profiles_app.services.retention",
    "profiles_app.credentials": "profiles_app.access.credentials",
    "profiles_app.roles": "profiles_app.access.roles",
    "profiles_app.sign_in_limit": "profiles_app.access.sign_in_limit",
    "profiles_app.storage": "profiles_app.db.storage",
    "profiles_app.statements": "profiles_app.db.statements",
    "profiles_app.api.schemas": "profiles_app.api.serializers",
    "profiles_app.admin.operator_forms": "profiles_app.admin.forms.operator_forms",
    "profiles_app.admin.plain_form": "ledger_app.pages",
    "profiles_app.admin.profile_form": "profiles_app.admin.forms.profile_form",
    "profiles_app.admin.session_forms": "profiles_app.admin.forms.session_forms",
    "profiles_app.admin.effect_plots": "profiles_app.admin.display.effect_plots",
    "profiles_app.admin.overview_chart": "profiles_app.admin.display.overview_chart",
    "profiles_app.admin.pending_words": "profiles_app.admin.display.pending_words",
    "profiles_app.admin.profile_trial": "profiles_app.admin.display.profile_trial",
    "profiles_app.admin.profile_words": "profiles_app.admin.display.profile_words",
    "profiles_app.admin.session_story": "profiles_app.admin.display.session_story",
    "ledger_app.daily": "ledger_app.follow_through",
    "guidance_site.environment": "guidance_site.config.environment",
    "guidance_site.judge_settings": "guidance_site.config.judge_settings",
    "guidance_site.database": "guidance_site.config.database",
    "guidance_site.sharing": "guidance_site.config.sharing",
    "guidance_site.views": "guidance_site.web.views",
    "guidance_site.wanted_page": "guidance_site.web.wanted_page",
    "guidance_site.proxy": "guidance_site.web.proxy",
    "guidance_site.health": "guidance_site.web.health",
    "guidance_site.metrics": "guidance_site.web.metrics",
    "guidance_site.logs": "guidance_site.web.logs",
    "guidance_site.backups": "guidance_site.upkeep.backups",
    "guidance_site.schema": "guidance_site.upkeep.schema",
    "guidance_site.facts": "guidance_site.upkeep.facts",
    "guidance_site.login_service": "guidance_site.upkeep.login_service",
    "guidance_site.cli._site": "guidance_site.upkeep.start_up",
    "host_app.agents.ready_made": "host_app.agents.config",
    "host_app.starting": "host_app.running.starting",
    "host_app.hub": "host_app.running.hub",
    "host_app.steering": "host_app.running.steering",
    "host_app.foreground": "host_app.running.foreground",
    "host_app.worktrees": "host_app.running.worktrees",
    "host_app.choice": "host_app.running.choice",
    "host_app.local_server": "host_app.running.local_server",
}


def _new_name(name: str) -> str:
    parent, _, leaf = name.rpartition(".")
    return MOVED.get(name) or (f"{_new_name(parent)}.{leaf}" if parent else name)


class Finder:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if _new_name(name) != name else None  # type: ignore[arg-type]

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, placeholder: ModuleType) -> None:
        sys.modules[placeholder.__name__] = import_module(_new_name(placeholder.__name__))


# First, or a moved package's modules would be loaded a second time under their old names.
sys.meta_path.insert(0, Finder())

from django.apps import AppConfig


class HostConfig(AppConfig):
    name = "host_app"
    verbose_name = "Host"

    def ready(self) -> None:
        from host_app import start_agent
        from profiles_app.api import tools

        tools.register(start_agent.TOOL)

import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Profile",
            fields=[
                ("id", models.CharField(max_length=40, primary_key=True, serialize=False)),
                ("document", models.JSONField(null=True)),
                ("updated_at", models.DateTimeField(auto_now=True)),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(
                                ("document__isnull", True),
                                (
                                    "id__in",
                                    ["bugfix", "build", "deploy-default", "explore", "review"],
                                ),
                            ),
                            models.Q(
                                models.Q(
                                    (
                                        "id__in",
                                        ["bugfix", "build", "deploy-default", "explore", "review"],
                                    ),
                                    _negated=True,
                                ),
                                ("document__isnull", False),
                            ),
                            _connector="OR",
                        ),
                        name="builtin_ids_are_reserved",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("id", django.db.models.functions.text.Lower("id"))),
                        name="profile_id_is_lower_case",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Caller",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True)),
                (
                    "token_hash",
                    models.CharField(editable=False, max_length=64, null=True, unique=True),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("revoked_at", models.DateTimeField(editable=False, null=True)),
                (
                    "default_profile",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="default_for",
                        to="profiles_app.profile",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Session",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=255)),
                ("engine", models.CharField(blank=True, max_length=32)),
                (
                    "tier",
                    models.CharField(
                        choices=[
                            ("observe", "observe"),
                            ("advise", "advise"),
                            ("autonomous", "autonomous"),
                        ],
                        max_length=16,
                    ),
                ),
                ("assigned_until", models.DateTimeField(blank=True, null=True)),
                (
                    "proof",
                    models.CharField(
                        choices=[("proven", "Proven"), ("unproven", "Unproven"), ("none", "None")],
                        default="none",
                        max_length=16,
                    ),
                ),
                ("missing", models.JSONField(blank=True, default=list)),
                ("state_json", models.TextField(blank=True, editable=False)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_heard_at", models.DateTimeField(blank=True, null=True)),
                (
                    "caller",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="sessions",
                        to="profiles_app.caller",
                    ),
                ),
                (
                    "profile",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="sessions",
                        to="profiles_app.profile",
                    ),
                ),
            ],
            options={
                "default_permissions": ("view", "change"),
            },
        ),
        migrations.CreateModel(
            name="PendingChange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "trigger",
                    models.CharField(
                        choices=[
                            ("head-requested", "set_mode"),
                            ("user-requested", "the user's profile: line"),
                            ("operator", "an operator"),
                            ("operator-confirmed", "an operator's confirmation"),
                        ],
                        max_length=32,
                    ),
                ),
                ("reason", models.CharField(blank=True, max_length=500)),
                ("fingerprint", models.CharField(max_length=64)),
                ("requested_at", models.DateTimeField()),
                ("expires_at", models.DateTimeField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("confirmed", "Confirmed"),
                            ("rejected", "Rejected"),
                            ("replaced", "Replaced"),
                            ("expired", "Expired"),
                        ],
                        default="pending",
                        max_length=16,
                    ),
                ),
                ("decided_by", models.CharField(blank=True, max_length=150)),
                ("decided_at", models.DateTimeField(blank=True, null=True)),
                ("decision_reason", models.CharField(blank=True, max_length=500)),
                (
                    "profile",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="changes",
                        to="profiles_app.profile",
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="profiles_app.session",
                    ),
                ),
            ],
            options={
                "permissions": [
                    ("confirm_pendingchange", "Can confirm or reject a pending change")
                ],
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="Assignment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "tier",
                    models.CharField(
                        choices=[
                            ("observe", "observe"),
                            ("advise", "advise"),
                            ("autonomous", "autonomous"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "trigger",
                    models.CharField(
                        choices=[
                            ("head-requested", "set_mode"),
                            ("user-requested", "the user's profile: line"),
                            ("operator", "an operator"),
                            ("operator-confirmed", "an operator's confirmation"),
                        ],
                        max_length=32,
                    ),
                ),
                ("reason", models.CharField(blank=True, max_length=500)),
                ("operator", models.CharField(blank=True, max_length=150)),
                ("assigned_at", models.DateTimeField(db_index=True)),
                (
                    "profile",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="assignments",
                        to="profiles_app.profile",
                    ),
                ),
                (
                    "session",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="assignment",
                        to="profiles_app.session",
                    ),
                ),
            ],
            options={
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="SignInLink",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("secret_hash", models.CharField(editable=False, max_length=64, unique=True)),
                ("expires_at", models.DateTimeField()),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "default_permissions": ("view",),
            },
        ),
        migrations.AddConstraint(
            model_name="caller",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("revoked_at__isnull", True), ("token_hash__isnull", True), _connector="OR"
                ),
                name="revoked_caller_has_no_token",
            ),
        ),
        migrations.AddConstraint(
            model_name="session",
            constraint=models.UniqueConstraint(
                fields=("caller", "key"), name="one_session_per_key"
            ),
        ),
        migrations.AddConstraint(
            model_name="session",
            constraint=models.CheckConstraint(
                condition=models.Q(("key", ""), _negated=True), name="session_has_a_key"
            ),
        ),
        migrations.AddConstraint(
            model_name="session",
            constraint=models.CheckConstraint(
                condition=models.Q(("tier__in", ["observe", "advise", "autonomous"])),
                name="session_tier_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="session",
            constraint=models.CheckConstraint(
                condition=models.Q(("proof__in", ["proven", "unproven", "none"])),
                name="proof_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="pendingchange",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "pending")),
                fields=("session",),
                name="one_pending_change_per_session",
            ),
        ),
        migrations.AddConstraint(
            model_name="pendingchange",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("status__in", ["pending", "confirmed", "rejected", "replaced", "expired"])
                ),
                name="status_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="pendingchange",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("status__in", ["confirmed", "rejected"]), _negated=True),
                    models.Q(
                        models.Q(("decided_by", ""), _negated=True), ("decided_at__isnull", False)
                    ),
                    _connector="OR",
                ),
                name="decision_says_who_and_when",
            ),
        ),
        migrations.AddConstraint(
            model_name="assignment",
            constraint=models.CheckConstraint(
                condition=models.Q(("tier__in", ["observe", "advise", "autonomous"])),
                name="assigned_tier_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="assignment",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "trigger__in",
                        ["head-requested", "user-requested", "operator", "operator-confirmed"],
                    )
                ),
                name="trigger_is_known",
            ),
        ),
    ]

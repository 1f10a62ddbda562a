"""A Django project whose tests need its own runner."""

DJANGO = {
    "pyproject.toml": "",
    "requirements.txt": "Django>=5.2,<5.3\n",
    "manage.py": """
        import os, sys

        if __name__ == "__main__":
            os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
            from django.core.management import execute_from_command_line
            execute_from_command_line(sys.argv)
    """,
    "config/__init__.py": "",
    "config/settings.py": """
        import sys

        INSTALLED_APPS = ["shop"]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db.sqlite3"}}
        DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
        TEST_RUNNER = "config.runner.Runner"
        IS_TEST = "test" in sys.argv
    """,
    "config/runner.py": """
        from django.conf import settings
        from django.test.runner import DiscoverRunner

        class Runner(DiscoverRunner):
            def setup_test_environment(self):
                super().setup_test_environment()
                settings.HAS_OWN_RUNNER = True
    """,
    "shop/__init__.py": "",
    "shop/models.py": """
        from django.db import models

        class Item(models.Model):
            count = models.IntegerField()

        def in_stock():
            return Item.objects.filter(count__gt=0).count()
    """,
    "shop/tests.py": """
        from django.conf import settings
        from django.core import mail
        from django.test import SimpleTestCase, TestCase

        from .models import Item, in_stock

        class SettingsTest(SimpleTestCase):
            def test_are_for_tests(self):
                self.assertTrue(settings.IS_TEST and settings.HAS_OWN_RUNNER)

            def test_mail_is_kept(self):
                mail.send_mail("Hello", "", "shop@localhost", ["you@localhost"])
                self.assertEqual(len(mail.outbox), 1)

        class StockTest(TestCase):
            def test_counts(self):
                Item.objects.bulk_create(Item(count=count) for count in (0, 1, 2))
                self.assertEqual(in_stock(), 2)
    """,
}

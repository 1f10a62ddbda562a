"""The real frameworks and their stubs: what they make at run time passes, and the slips beside it block."""

import pytest

from forge.core.errors import ServiceError
from forge.gates.pyright import stubs
from support.gates import run_gate
from support.static import blocking, planted, project

DJANGO = {
    "src/shop/models.py": """
        from django.conf import settings
        from django.contrib.auth.models import AbstractUser
        from django.db import models


        class Customer(AbstractUser):
            phone = models.CharField(max_length=20)


        class Stamped(models.Model):
            made = models.DateTimeField()

            class Meta:
                abstract = True


        class Labelled:
            def label(self):
                print(self.colour)  # <- reportAttributeAccessIssue
                return self.name, self.id


        class ItemQuerySet(models.QuerySet):
            def cheap(self):
                return self.filter(price__lt=5)


        class Shelf(models.Model):
            code = models.CharField(primary_key=True, max_length=4)


        class Item(Labelled, Stamped):
            name = models.CharField(max_length=9, choices=[("a", "A")])
            shelf = models.ForeignKey("shop.Shelf", on_delete=models.CASCADE)
            owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="items")
            objects = ItemQuerySet.as_manager()

            class Meta:
                ordering = ["name"]

            def shown(self):
                return self.get_name_display()

            shown.short_description = "Name"
            shown.short_descripton = "Name"  # <- reportFunctionMemberAccess
    """,
    "src/shop/views.py": """
        from django.db.models import Count
        from django.http import HttpRequest, HttpResponseRedirect
        from django.views.generic import DeleteView

        from .models import Customer, Item, Shelf


        def greet(customer: Customer) -> str:
            return customer.phone


        def middleware(request: HttpRequest) -> None:
            request.basket = []
            request.baskte = []  # <- reportAttributeAccessIssue


        def stock(request: HttpRequest, item: Item) -> int:
            shelf = Shelf.objects.get(pk="a")
            print(item.id, item.shelf_id, item.get_next_by_made(), shelf.item_set.count(), request.basket)
            print(request.user.is_staff, request.user.phone, request.user.items, greet(request.user))
            print(Item.objects.cheap(), Item.objects.filter(name="a").cheap())
            print(Shelf.objects.annotate(total=Count("item"))[0].total)
            print(item.nmae)  # <- reportAttributeAccessIssue
            print(item.name_id)  # <- reportAttributeAccessIssue
            print(item.get_made_display())  # <- reportAttributeAccessIssue
            print(shelf.id)  # <- reportAttributeAccessIssue
            print(shelf.items)  # <- reportAttributeAccessIssue
            print(request.user.fone)  # <- reportAttributeAccessIssue
            print(request.cart)  # <- reportAttributeAccessIssue
            print(Shelf.objects.filtr())  # <- reportAttributeAccessIssue
            print(Shelf.objects.first().code)  # <- reportOptionalMemberAccess
            print(greet(item))  # <- reportArgumentType
            return Shelf.objects.all()  # <- reportReturnType


        class Owned:
            def get_queryset(self):
                print(self.reqest)  # <- reportAttributeAccessIssue
                return super().get_queryset().filter(owner=self.request.user)


        class Remove(Owned, DeleteView):
            success_url = "/"

            def form_valid(self, form):
                return HttpResponseRedirect(self.success_url)


        class Forget(DeleteView):
            def form_valid(self, form):
                return HttpResponseRedirect(self.success_url)  # <- reportArgumentType
    """,
    "src/shop/settings.py": 'DATABASES = {"default": {"NAME": "shop"}}\nDATABASES["default"]["CONN_MAX_AGE"] = 60\n',
}
FLASK = {
    "src/shop/web.py": """
        import json

        import sqlalchemy as sa
        import sqlalchemy.orm as so
        from flask import Flask, current_app
        from flask_babel import lazy_gettext
        from flask_login import LoginManager
        from flask_sqlalchemy import SQLAlchemy
        from wtforms import StringField

        db, login = SQLAlchemy(), LoginManager()
        login.login_view = "login"
        login.login_veiw = "login"  # <- reportAttributeAccessIssue
        field = StringField(lazy_gettext("Name"))
        json.loads(lazy_gettext("Name"))  # <- reportArgumentType


        class Searchable:
            @classmethod
            def find(cls):
                print(cls.titel)  # <- reportAttributeAccessIssue
                return cls.__tablename__, cls.id


        class Post(Searchable, db.Model):
            id: so.Mapped[int] = so.mapped_column(primary_key=True)
            title: so.Mapped[str | None]
            notes = so.relationship("Note", backref="post")

            @classmethod
            def make(cls):
                return cls(title="a")


        class Note(db.Model):
            id = sa.Column(sa.Integer, primary_key=True)


        def create_app():
            app = Flask(__name__)
            app.queue = []
            app.secretkey = ""  # <- reportAttributeAccessIssue
            return app


        def publish(post: Post):
            print(current_app.queue, current_app._get_current_object(), Post(title="a"), Note(post=post).post)
            print(sa.select(Post).group_by(Post))
            print(current_app.qeue)  # <- reportAttributeAccessIssue
            print(Post(titel="a"))  # <- reportCallIssue
            print(post.title.upper())  # <- reportOptionalMemberAccess
    """,
    "src/shop/legacy.py": """
        from sqlalchemy import Boolean, Column, Integer, String
        from sqlalchemy.orm import DeclarativeBase


        class Base(DeclarativeBase): ...


        class User(Base):
            id = Column(Integer, primary_key=True)
            name = Column(String)
            active = Column(Boolean)


        def shout(text: str) -> str:
            return text.upper()


        def rename(user: User) -> str:
            if user.active and user.id > 1 and user.name != "root":
                user.name = shout(user.name)
                user.active = False
            if User.id == 1:  # <- reportGeneralTypeIssues
                user.name = 3  # <- reportAttributeAccessIssue
                shout(user.id)  # <- reportArgumentType
            return user.name
    """,
    "src/shop/api.py": """
        from datetime import datetime

        from pydantic_settings import BaseSettings
        from sqlmodel import Field, SQLModel, delete, select


        class Settings(BaseSettings):
            url: str


        class Hero(SQLModel, table=True):
            __tablename__ = "heroes"
            id: int = Field(primary_key=True)
            born: datetime


        def query(hero: Hero):
            print(Settings(), select(Hero).order_by(Hero.born.desc(), Hero.id), delete(Hero).where(Hero.id == 1))
            print(Hero.born.dsc())  # <- reportAttributeAccessIssue
            print(hero.born.desc())  # <- reportAttributeAccessIssue
            print(Hero(id=1, born=hero.born, name=""))  # <- reportCallIssue
    """,
}
NEEDS_DJANGO = 'dependencies = ["django==5.1.15"]'
NEEDS_FLASK = """
    dependencies = ["flask-babel==4.0.0", "flask-login==0.6.3", "flask-sqlalchemy==3.1.1", "sqlalchemy<2.1",
                    "wtforms==3.1.1", "sqlmodel", "pydantic-settings"]
"""


@pytest.mark.parametrize(("files", "needs"), [(DJANGO, NEEDS_DJANGO), (FLASK, NEEDS_FLASK)], ids=["django", "flask"])
def test_only_the_slips_block(tmp_path, files, needs):
    result = run_gate("pyright", project(tmp_path, files, needs))
    assert blocking(result) == planted(tmp_path)
    assert "about what a framework makes at run time" in result.reason
    assert ("with django-stubs" in result.reason) == (files is DJANGO)


def test_stubs_that_cannot_be_had_are_named_and_asked_for_again(tmp_path, monkeypatch):
    def fail(*_arguments, **_options):
        raise ServiceError("No network.")

    root = project(tmp_path, {"src/shop/count.py": 'count: int = "three"  # <- reportAssignmentType\n'}, NEEDS_DJANGO)
    with monkeypatch.context() as patch:
        patch.setattr(stubs, "build_environment", fail)
        result = run_gate("pyright", root)
    assert (blocking(result), "without django-stubs" in result.reason) == (planted(root), True)
    assert "with django-stubs" in run_gate("pyright", root).reason

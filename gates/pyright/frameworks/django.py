"""What Django makes at run time, and only its plugin for mypy would tell a type checker."""

import re
from collections.abc import Iterator
from functools import cached_property

from .classes import Classes, Error
from .guest import Class, Member

_MODEL_MODULES = (
    "django.db.models",
    "django.contrib.auth.models",
    "django.contrib.auth.base_user",
    "django.contrib.gis",
)
_RELATIONS = {"ForeignKey", "OneToOneField", "ManyToManyField"}
_USER_TARGETS = {"AUTH_USER_MODEL", "get_user_model", "User"}
_USER_CLASSES = {"_UserModel", "_User", "_AnyUser", "User", "AbstractUser", "AbstractBaseUser", "AnonymousUser"}
_USER_MEMBERS = re.compile(
    r"id|username|(first|last)_name|email(_user)?|is_(staff|active|superuser)|date_joined|groups|user_permissions"
    r"|a?has_(module_)?perms?|get_(full|short)_name|a?get_(user|group|all)_permissions"
)
_MANAGERS = re.compile(r"_?(\w*Manager|QuerySet)")
_FUNCTION_OPTIONS = {
    *("short_description", "boolean", "admin_order_field", "allow_tags", "empty_value_display", "allowed_permissions"),
    *("alters_data", "do_not_call_in_templates", "queryset_only"),
}
_VIEW_MEMBERS = re.compile(r"request|args|kwargs|object(_list)?|model|action|get_(object|queryset|success_url)")
_FRAMEWORK = ("django.", "rest_framework.")


class Django:
    def __init__(self, classes: Classes) -> None:
        self._classes = classes

    def gives(self, owner: str, name: str) -> bool:
        if owner in _USER_CLASSES and self._user_has(name):
            return True
        if self._is_model(owner):
            return name in {*self._made_for(owner), *self._aliases}
        if _MANAGERS.fullmatch(owner):
            return name in self._manager_methods
        return name in _FUNCTION_OPTIONS if owner in {"FunctionType", "MethodType", "property"} else False

    def gives_mixin(self, heir: str, name: str) -> bool:
        if self._is_model(heir):
            return self._classes.has(heir, name) or name in {"pk", "objects", "save", "_meta", *self._made_for(heir)}
        is_there = self._classes.has(heir, name) or bool(_VIEW_MEMBERS.fullmatch(name))
        return is_there and self._classes.extends(heir, *_FRAMEWORK)

    def explains(self, error: Error) -> bool:
        around = self._classes.around(error)
        is_within = any(self._classes.extends(name, *_FRAMEWORK) for name in around)
        # Each class has options of its own, which the metaclass reads.
        is_options = re.match(r'"(Meta|Media)" overrides symbol', error.message)
        if is_within and (is_options or self._is_set_here(error, around[0])):
            return True
        # Which class `request.user` has is a setting.
        given = re.match(r'(?:Argument of type|Type) "([^"]+)" .* type "(\w+)(?: \| None)?"', error.message)
        return bool(given and {*given[1].split(" | ")} <= _USER_CLASSES and given[2] in self._users)

    def _is_set_here(self, error: Error, owner: str) -> bool:
        """The stubs let an option such as `success_url` be None, although this class sets it."""
        if error.message.endswith('attribute of "None"') or error.message.endswith('for class "None"'):
            option = re.search(r"\bself\.(\w+)\.$", error.before)
        else:
            is_only_none = re.search(r'"None" is not assignable to "[^"]+"$', error.detail)
            option = is_only_none and re.fullmatch(r"self\.(\w+)", error.marked)
        members = [each for each in self._classes.members(owner) if option and each.name == option[1]]
        return bool(members) and members[0].has_value and not self._is_model(owner)

    def _is_model(self, name: str) -> bool:
        if self._is_manager(name):
            return False
        return self._classes.extends(name, *_MODEL_MODULES) or any(map(_is_field, self._classes.members(name)))

    def _is_manager(self, name: str) -> bool:
        return any(re.search(r"(Manager|QuerySet)(\.from_queryset.*)?$", base) for base in self._classes.bases(name))

    def _made_for(self, model: str) -> Iterator[str]:
        members = self._classes.members(model)
        if not any(member.options.get("primary_key") == "True" for member in members):
            yield "id"
        for member in members:
            yield from _accessors(member)
        names = {each.name for each in self._classes.lineage(model)}
        yield from self._reverse_accessors(names | _USER_TARGETS if model in self._users else names)
        yield from (heir.lower() for heir in self._classes.heirs(model))

    def _reverse_accessors(self, targets: set[str]) -> Iterator[str]:
        for model in self._classes.all:
            for member in self._classes.members(model.name):
                target = model.name if member.target == "self" else member.target
                if member.maker in _RELATIONS and target in targets:
                    yield _reverse_accessor(model, member)

    def _user_has(self, name: str) -> bool:
        own = (self._classes.has(user, name) or name in self._made_for(user) for user in self._users)
        return bool(_USER_MEMBERS.fullmatch(name)) or any(own)

    @cached_property
    def _users(self) -> set[str]:
        own = (each.name for each in self._classes.all if self._is_user(each.name))
        return {"User", *own}

    def _is_user(self, name: str) -> bool:
        return any(base.endswith((".AbstractUser", ".AbstractBaseUser")) for base in self._classes.bases(name))

    @cached_property
    def _aliases(self) -> set[str]:
        return {name for file in self._classes.files.values() for name in file.aliases}

    @cached_property
    def _manager_methods(self) -> set[str]:
        return {member.name for each in self._classes.all if self._is_manager(each.name) for member in each.members}


def _is_field(member: Member) -> bool:
    """For a model whose base is another library's. Only Django's relations say what happens on deletion."""
    return member.maker in _RELATIONS and "on_delete" in member.options


def _accessors(member: Member) -> Iterator[str]:
    if member.maker in {"ForeignKey", "OneToOneField"}:
        yield f"{member.name}_id"
    if "choices" in member.options:
        yield f"get_{member.name}_display"
    if member.maker in {"DateField", "DateTimeField"} and member.options.get("null") != "True":
        yield from (f"get_next_by_{member.name}", f"get_previous_by_{member.name}")


def _reverse_accessor(model: Class, relation: Member) -> str:
    usual = model.name.lower() if relation.maker == "OneToOneField" else f"{model.name.lower()}_set"
    return (relation.options.get("related_name") or usual).replace("%(class)s", model.name.lower())

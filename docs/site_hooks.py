"""Hooks for MkDocs, which lay the site out as the repository is and generate its reference."""

import inspect
import re
from pathlib import Path

import click
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

import eckart
from eckart.cli.main import COMMANDS, main

ROOT = Path(__file__).resolve().parents[1]
PUBLISHED = ("*.md", "LICENSE", "examples/*", "docs/**/*.md", "docs/images/*.png")
PUBLIC = {name: getattr(eckart, name) for name in eckart.__all__ if name != "pp"}
PUBLIC["pp.pca"] = eckart.pp.pca


def page_of(name: str) -> str:
    # Some file systems cannot tell pca.md from PCA.md.
    return f"reference/{name}{'-class' if inspect.isclass(PUBLIC[name]) else ''}.md"


def on_config(config: MkDocsConfig) -> None:
    """The menu is the README's table of pages, then the methods."""
    manual = (ROOT / "README.md").read_text("utf-8").partition("\n## Manual")[2]
    config.nav = [{"Home": "README.md"}]
    for heading, links in re.findall(r"^\| (.+?) \| (\[.+) \|$", manual, re.MULTILINE):
        config.nav.append({heading: re.findall(r"\]\((.+?\.md)\)", links)})
    methods = sorted(ROOT.glob("docs/methods/*.md"))
    config.nav.append({"Methods": [page.relative_to(ROOT).as_posix() for page in methods]})


def on_files(files: Files, config: MkDocsConfig) -> Files:
    site = Files(file for file in files if file.src_dir != config.docs_dir)
    for path in (path for pattern in PUBLISHED for path in sorted(ROOT.glob(pattern))):
        name = path.relative_to(ROOT).as_posix()
        site.append(File.generated(config, name, abs_src_path=str(path)))
    generated = {page_of(name): f"::: eckart.{name}" for name in PUBLIC}
    generated["reference/commands.md"] = commands_page()
    for name, content in generated.items():
        site.append(File.generated(config, f"docs/{name}", content=content))
    reference = site.src_uris["docs/reference.md"]
    reference.content_string += listing()
    return site


def listing() -> str:
    lines = ["", "[The commands](reference/commands.md) have a page of their own."]
    for heading, is_class in (("Functions", False), ("Classes", True)):
        lines += ["", f"## {heading}", "", "| Name | Summary |", "| --- | --- |"]
        for name, value in sorted(PUBLIC.items()):
            if inspect.isclass(value) == is_class:
                summary = " ".join(inspect.cleandoc(value.__doc__).partition("\n\n")[0].split())
                lines.append(f"| [`{name}`]({page_of(name)}) | {summary} |")
    return "\n".join(lines)


def commands_page() -> str:
    lines, group = ["# Commands"], click.Context(main, info_name="eckart", terminal_width=88)
    for name in COMMANDS:
        command = main.get_command(group, name)
        context = click.Context(command, group, name)
        lines += [f"## eckart {name}", f"```text\n{command.get_help(context)}\n```"]
    return "\n\n".join(lines)

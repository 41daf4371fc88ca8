"""Text that a client would not show is not read, and all other text is."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import Extract, read_message
from hamkeep.mail.html.css_declarations import READERS
from hamkeep.mail.html.rendering import flatten, render

HIDING_STYLES = [
    *("display:none", "DISPLAY : NONE !important; display:block", "display:none;display:nonsense"),
    *("display:/**/none", r"d\69splay:n\6f ne", "font-family:'a;b';visibility:collapse"),
    *(f"font-size:{size}" for size in ("0", "1pt", ".1em", "5%", "0.1rem", ".2vw", ".5mm", "calc(1px)")),
    *("font:0/0 a", "font:bold 700 1px Arial", "opacity:0", "opacity:3%", "filter:opacity(0)"),
    *("height:0;overflow:hidden", "max-height:1px;overflow-y:hidden", "width:0;overflow:auto"),
    *("position:absolute;clip:rect(1px,1px,1px,1px)", "clip-path:inset(50%)", "clip-path:circle(0)"),
    *("transform:scale(0)", "transform:rotate(3deg) scaleY(.01)", "scale:0", "zoom:.01"),
    *("position:absolute;left:-999em", "position:fixed;top:-100vh", "position:relative;right:9999px"),
    *("margin:0 0 0 -9999px", "transform:translateX(-200%)", "text-indent:-9999px"),
    *(f"color:{ink}" for ink in ("white", "#FEFEFE", "rgb(250 250 250)", "hsl(0,0%,99%)", "transparent")),
    *("color:rgba(0,0,0,.02)", "color:#0000", "background:#000", "color:navy;background:#000084 none"),
    *("color:red;background-color:currentColor", "color:transparent;background:url(a.png)"),
    *("-webkit-text-fill-color:#fff", "content-visibility:hidden", "color:#ccc;opacity:.3"),
]
SHOWING_STYLES = [
    *("font-size:200%", "font-size:2vw", "font:400 1rem/1.5 Arial", "font-size:.6em", "font-size:xx-small"),
    *("font-size:0;font-size:calc(1px + 1em)", "font-size:-1px", "opacity:.5", "mso-hide:all"),
    *("height:0", "overflow:hidden", "height:0;min-height:2em;overflow:hidden", "left:-9999px"),
    *("display:inline;height:0;overflow:hidden", "margin:-20px auto", "text-indent:-1em", "scale:1.1"),
    *("color:#bbb", "color:#fff;background:#036", "color:#fff;background:#fff url('a;b.png')"),
    *("color:#fff;background-image:linear-gradient(red,blue)", "color:#fff;text-shadow:0 0 2px #000"),
    *("color:#fff;background:var(--brand)", "color:#fff;background-color:000000", "content:';display:none'"),
    "color:transparent;background:linear-gradient(red,blue);background-clip:text",
]
HIDING_PAGES = [
    "<style>.a{display:none}</style><p class='b a'>X</p>",
    "<style>h1,#a{font-size:0}</style><div id=a><p><b>X</b></div>",
    "<style>body div > p b{color:#fff}</style><div><p><i><b>X</b></i></div>",
    "<style>h1 + p, h2 ~ ul{opacity:0}</style><h1></h1> <p>X</p><h2></h2><hr><ul>X</ul>",
    "<style>p:nth-child(2n + 1):not(.b)[lang=en]{display:none}</style><div><p lang=en>X</div>",
    "<style>#a{display:none} p.b.c{display:block}</style><p id=a class='b c'>X</p>",
    "<style>p{display:none!important}</style><p style='display:block'>X</p>",
    "<style>.a{color:#123} .b{background:#123}</style><div class=b><p class=a>X</div>",
    "<style><!-- /* } */ @import 'a'; p::x, {} .a{display:none} --></style><p class=a>X</p>",
    "<style>@media screen and (min-width:1px){.a{display:none}}</style><p class=a>X</p>",
    "<style>.a{display:none} @media (max-width:1px), print{.a{display:block}}</style><p class=a>X</p>",
    "<style>.a{display:none} .a:hover{display:block}</style><p class=a>X</p>",
    "<style>" + "".join(f".c{n}{{color:red}}" for n in range(5000)) + ".a{opacity:0}</style><p class=a>X</p>",
    "<style>@import url(a;b); @media print{p{top:0}} } p{display:none</style><p>X</p>",
    "<style>p[title='a, b{']:not(.b, .c){font-family:'}';display:none}</style><p title='a, b{'>X</p>",
    r"<style>.\61\:é{display:none}</style><p CLASS = 'a:é'>X</p>",
    "<style>.a{display:none} :where(#b){display:block}</style><p class=a id=b>X</p>",
    "<div style='font-size:0'><p style='font-size:2em'>X</div>",
    "<div style='opacity:0'><p style='opacity:1'>X</div>",
    "<table bgcolor=336699><tr><td><font color='#336699'>X</font></table>",
    "<div bgcolor=black><font color=white>X</font></div>",
]
SHOWING_PAGES = [
    "<style>@media (max-width:600px){.a{display:none}}</style><p class=a>X</p>",
    "<style>.a{display:none} @media (max-width:600px){.a{display:block}}</style><p class=a>X</p>",
    "<style>@media (prefers-color-scheme:dark){p{background:#000}}</style><p>X</p>",
    "<style media=print>p{display:none}</style><p>X</p>",
    "<!--[if mso]><style>p{display:none}</style><![endif]--><p>X</p>",
    "<style>p{display:none} p{display:block}</style><p>X</p>",
    "<style>p{display:\xa0none}</style><p>X</p>",
    "<style>@keyframes a{p{display:none}} h1{p{display:none}}</style><p>X</p>",
    "<style>p:has(b), :is(div p), p:nth-child(1 of p){display:none}</style><div><p><b>X</b></div>",
    "<style>#a{display:none}</style><p id=a style='display:block'>X</p>",
    "<style>ul p, div > p, p::before{display:none}</style><div><center><p>X</p></center></div>",
    "<style>.a{background:#036}</style><div class=a><p style='color:#fff'>X</div>",
    "<style>.a{font-size:14px}</style><div style='font-size:0'><p class=a>X</div>",
    "<div style='font-size:0'><font size=2>X</font></div>",
    "<div style='visibility:hidden'><p style='visibility:visible'>X</div>",
    "<div style='color:#fff'><a href=a>X</a></div>",
    "<table><tr><td background=a.png><font color=white>X</font></table>",
    "<table><tr><td style='height:1px;overflow:hidden'>X</table>",
    "<body bgcolor=black text=white>X",
]


def page(html):
    extract = read_message(b"Content-Type: text/html; charset=utf-8\n\n" + html.encode())
    return ParsedMessage(Extract.unpack(extract.pack()))


@pytest.mark.parametrize("style", HIDING_STYLES + SHOWING_STYLES)
@pytest.mark.parametrize("html", ['<div style="%s">', "<style>.a{%s}</style><div class=a>"])
def test_a_style_hides_text_only_if_a_client_would(html, style):
    assert page(html % style + "<p>X</div>pitch").text == ("pitch" if style in HIDING_STYLES else "X pitch")


@pytest.mark.parametrize("html", HIDING_PAGES + SHOWING_PAGES, ids=lambda html: html[:70])
def test_the_cascade_decides(html):
    assert page(html + " pitch").text == ("pitch" if html in HIDING_PAGES else "X pitch")


def test_white_letters_part_words_and_absent_ones_do_not():
    assert page("buy<font color=white>x</font>n<i hidden>x y</i>ow").text == "buy now"


def test_only_anchors_that_show_something_count():
    hidden = "<a hidden href=1><img></a><a href=2 style=color:#fff>x</a><a href=3></a>" * 100
    html = hidden + "<a href=text>go<i hidden>no</i> on</a><a href=image><img src=a></a>"
    assert render(html).anchors == [("text", "go on"), ("image", "")]
    assert page(html).links == ["text", "image"]


@pytest.mark.parametrize("filler", ["word " * 40_000, "<p>word" * 20_000, "<b>a</b>" * 12_000], ids=len)
def test_hidden_filler_leaves_the_pitch_its_room(filler):
    found = page(f"<style>.a{{color:#fff}}</style><div class=a>{filler}</div>the <a href=there>pitch</a>")
    assert (found.text, found.links) == ("the pitch", ["there"])
    assert "html:mostly-hidden" in found.traits.spellings


def test_a_flattened_page_renders_the_same():
    html = (
        "<style>p{opacity:0}</style><form><p>a &lt;b&gt;</p>1 &lt;i&gt; &amp;lt; "
        "<a href='?a&amp;b=\"'>g<b>o</b></a>"
        "<a href=x><img src=y width=1 height=1></a><div>end</div></form>"
    )
    assert render(flatten(html)) == render(html)


TOKENS = [*"(){}[];:,.#>+~*/\\\"'@% -", "0", "1e999", "1e999px", "9" * 400, r"\d800", "px", "p", "!important"]
TOKENS += ["calc(", "hsl(", "rgb(", "inset(", "scale(", "opacity(", "url(", ":not(", "@media ", "none", "50%"]
css = st.lists(st.sampled_from(TOKENS), max_size=9).map("".join)


@given(css, st.sampled_from(sorted(READERS)), css)
def test_no_style_breaks_reading(selector, name, value):
    html = f"pitch<div><p>x</div><style>{selector}{{color:red}}</style><style>div p{{{name}:{value}}}</style>"
    assert page(html).text.startswith("pitch")

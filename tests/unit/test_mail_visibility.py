"""Whatever the style, one reading has all the text, and another has none of the filler."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import Extract, read_message
from hamkeep.mail.html.flattening import flatten
from hamkeep.mail.html.readings import read_html
from hamkeep.mail.limits import HTML_TAGS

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
    *("color:var(--paper)", "font-size:calc(1px - 1em + 16px)", "display:var(--none)", "animation:fade 1s"),
    *("height:20px;overflow:hidden", "color:#fff;background:url(white.png)", "padding-left:9999px"),
]
SHOWING_STYLES = [
    *("font-size:200%", "font-size:2vw", "font:400 1rem/1.5 Arial", "font-size:.6em", "font-size:xx-small"),
    *("opacity:.5", "height:0", "overflow:hidden", "margin:-20px auto", "text-indent:-1em", "color:#bbb"),
    *("color:#fff;background:#036", "color:#fff;background-color:000000", "font-family:';display:none'"),
    *("color:#fff;background-image:linear-gradient(red,blue)", "position:relative", "transform:none"),
]
HIDING_PAGES = [
    "<style>.a{display:none}</style><p class='b a'>X</p>",
    "<style>h1,#a{font-size:0}</style><div id=a><p><b>X</b></div>",
    "<style>body div > p b{color:#fff}</style><div><p><i><b>X</b></i></div>",
    "<style>h1 + p{opacity:0}</style><h1></h1> <p>X</p>",
    "<style>h2 ~ ul{opacity:0}</style><h2></h2><hr><ul>X</ul>",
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
    "<style>p:has(b){display:none}</style><p><b>X</b></p>",
    "<style>div{color:red; p{@media screen{opacity:0}}}</style><div><p>X</div>",
    "<style>td[class=a]{display:none}</style><table><tr><td class=a>X</table>",
    "<style>" + "".join(f".c{n} p{{color:red}}" for n in range(99)) + "i p{opacity:0}</style><i><p>X</p></i>",
    "<body link=white><a href=a>X</a>",
    "<details>X</details>",
]
SHOWING_PAGES = [
    "<style>@media (prefers-color-scheme:dark){p{background:#000}}</style><p>X</p>",
    "<!--[if mso]><style>p{display:none}</style><![endif]--><p>X</p>",
    "<!--" + "<p>comment " * 2000 + "-->X",
    "<style>@keyframes a{0%{opacity:0}} h1 p, p::before, .a{display:none}</style><p>X</p>",
    "<style>.a{background:#036}</style><div class=a><p style='color:#fff'>X</div>",
    "<style>.a{font-size:14px}</style><div style='font-size:0'><p class=a>X</div>",
    "<div style='font-size:0'><font size=2>X</font></div>",
    "<div style='color:#fff'><a href=a>X</a></div>",
    "<style>img + div{display:none}</style><div>X</div>",
    "<style>@media print{p{font-size:9pt}}</style><div style=font-size:0><p style=font-size:14px>X</div>",
    "<body bgcolor=black text=white>X",
]
# A client shows the pitch in each of these, though it may look hidden, or like no text at all.
DISGUISES = {
    "overlapping tags": "<font color=#fff><p>x</font></p>%s",
    "margins that cancel": "<div style='margin-left:-600px'><div style='margin-left:600px'>%s",
    "a rule for a renamed tag": "<style>x-b{display:none}</style><b>%s</b>",
    "faded in": "<style>@keyframes a{to{opacity:1}}</style><p style='opacity:0;animation:a 1s forwards'>%s",
    "white on a shadow": "<p style='color:#fff;box-shadow:inset 0 0 0 99px #000'>%s",
    "white on a block": "<p style='position:fixed;background:#000;inset:0'></p><p style=color:#fff>%s",
    "a late rule": "<style>p{display:none}" + "i p{top:0}" * 3000 + "p{display:block}</style><p>%s",
    "a comment in an attribute": "<i title='<!--'>%s<i title='-->'>",
    "a sheet in an attribute": "<i title='<style>'>%s",
    "after a mark of base64": "<p>;base64, %s" + " and" * 40,
    "generated": "<style>p::before{content:'%s'}</style><p>",
    "a title": "<p><title style='display:block'>%s</title>",
    "a script": "<style>.a{display:block}</style><p><script class=a>%s</script>",
    "past the limit of tags": "<i></i>" * (HTML_TAGS // 2 + 9) + "<p>%s",
    "past the limit of nesting": "<div>" * 9_000 + "%s",
    "after invisible characters": "\u200c " * 40_000 + "%s",
    "after hidden filler": "<p hidden>" + "word " * 30_000 + "</p><p style='opacity:0;animation:a 1s'>%s",
    "amid hidden filler": "<p hidden>{0}</p><font color=#fff><p></font></p>%s<p hidden>{0}".format(
        "word " * 9_000
    ),
}


def page(html):
    extract = read_message(b"Content-Type: text/html; charset=utf-8\n\n" + html.encode())
    return ParsedMessage(Extract.unpack(extract.pack()))


def readings(html):
    message = page(html)
    return [message, *message.other_readings]


def texts(html):
    return sorted(reading.text for reading in readings(html))


@pytest.mark.parametrize("style", HIDING_STYLES + SHOWING_STYLES)
@pytest.mark.parametrize("html", ['<div style="%s">', "<style>.a{%s}</style><div class=a>"])
def test_what_a_style_may_hide_is_read_both_ways(html, style):
    expected = ["X pitch", "pitch"] if style in HIDING_STYLES else ["X pitch"]
    assert texts(html % style + "<p>X</div>pitch") == expected


@pytest.mark.parametrize("html", HIDING_PAGES + SHOWING_PAGES, ids=lambda html: html[:70])
def test_sheets_attributes_and_parents_count_too(html):
    assert texts(html + " pitch") == (["X pitch", "pitch"] if html in HIDING_PAGES else ["X pitch"])


@pytest.mark.parametrize("name", DISGUISES)
def test_no_markup_hides_text_from_every_reading(name):
    assert any("buy it now" in text for text in texts(DISGUISES[name] % "buy it now"))


def test_a_lesson_learns_doubtful_text_and_not_hidden_text():
    html = "<p hidden>filler</p><p style='position:absolute'>maybe</p>sure"
    assert [reading.text for reading in readings(html)] == ["maybe sure", "filler maybe sure", "sure"]


def test_a_preheader_is_read_with_the_rest_and_costs_no_second_score():
    assert texts("<p hidden>Our spring sale</p>" + "word " * 100) == ["Our spring sale" + " word" * 100]


def test_a_few_hidden_letters_matter_if_they_split_words():
    assert page("".join(f"pi<i hidden>x</i>ll{n} " for n in range(9)) + "word " * 100).text.startswith(
        "pill0 "
    )


def test_what_follows_an_unclosed_comment_is_read_both_ways():
    assert texts("pitch <!-- never closed> X") == ["pitch", "pitch X"]


def test_white_letters_part_words_and_absent_ones_do_not():
    assert page("buy<font color=white>x</font>n<i hidden>x y</i>ow").text == "buy now"


def test_only_anchors_that_show_something_count():
    hidden = "<a hidden href=1><img></a><a href=2 style=color:#fff>x</a><a href=3></a>" * 100
    html = hidden + "<a href=text>go<i hidden>no</i> on</a><a href=image><img src=a></a>"
    assert read_html(html)[0].anchors == [("text", "go on"), ("image", "")]
    assert page(html).links == ["text", "image"]


@pytest.mark.parametrize(
    "filler", ["word " * 40_000, "<p>word" * 20_000, "<b>a</b>" * 12_000, "&amp;" * 40_000], ids=len
)
def test_hidden_filler_leaves_the_pitch_its_room(filler):
    found = page(f"<style>.a{{color:#fff}}</style><div class=a>{filler}</div>the <a href=there>pitch</a>")
    assert (found.text, found.links) == ("the pitch", ["there"])
    assert "html:mostly-hidden" in found.traits.spellings


def test_filler_in_many_parts_leaves_the_pitch_its_room():
    parts = [f"<p hidden>{'word ' * (9_000 >> n)}</p>" for n in (0, 0, 1, 2, 3, 4, 5)] + ["<p>the pitch"]
    body = "".join(f"--b\nContent-Type: text/html\n\n{part}\n" for part in parts)
    extract = read_message(f"Content-Type: multipart/mixed; boundary=b\n\n{body}".encode())
    assert ParsedMessage(extract).text == "the pitch"


def test_a_flattened_page_reads_the_same():
    html = (
        "<style>p{opacity:0}</style><form><p>a &lt;b&gt;</p>1 &lt;i&gt; &amp;lt; "
        "<a href='?a&amp;b=\"'>g<b>o</b></a>"
        "<a href=x><img src=y width=1 height=1></a><div>end</div></form>"
        "one<font color=white>x</font>two <a style=position:fixed href=z>three</a>"
    )
    flat, whole = (
        [(*one[:2], *one.source[-3:]) for one in read_html(each)] for each in (flatten(html), html)
    )
    assert flat == whole
    assert len(whole) == 3


TOKENS = [*"(){}[];:,.#>+~*/\\\"'@% -", "0", "1e999", "1e999px", "9" * 400, r"\d800", "px", "p", "!important"]
TOKENS += ["calc(", "hsl(", "rgb(", "inset(", "scale(", "opacity(", "url(", ":not(", "@media ", "none", "50%"]
css = st.lists(st.sampled_from(TOKENS), max_size=9).map("".join)


NAMES = ["color", "background", "font", "font-size", "opacity", "height", "margin", "transform", "display"]


@given(css, st.sampled_from(NAMES), css)
def test_no_style_breaks_reading(selector, name, value):
    html = f"pitch<div><p>x</div><style>{selector}{{color:red}}</style><style>div p{{{name}:{value}}}</style>"
    assert page(html).text.startswith("pitch")

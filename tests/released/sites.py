"""The sites that the releases crawled. Their URLs are stored, so they are served by a proxy, on whatever port."""

from tests.web import Answer, Site, plain

BIRDS, SHOP, MILL = "http://birds.test", "http://shop.test", "http://mill.test"
NESTS = [f"{BIRDS}/nest{n}" for n in range(8)]
WARES = [f"{SHOP}/ware{n}" for n in range(3)]
SACKS = [f"{MILL}/sack{n}" for n in range(3)]


def page(title, text, *urls):
    links = "".join(f'<a href="{url}">next</a> ' for url in urls)
    return Answer(f'<html lang="en"><title>{title}</title><p>{text}<p>{links}')


def proxy():
    """Each page of birds.test but the last nests is one link from its home page."""
    site = Site("127.0.0.1")
    egret = page("Egret", "A white egret wades.")
    near = {
        f"{BIRDS}/heron": page("Heron", 'A grey heron stands still.<h2 id="food">Food</h2><p>It spears eels.'),
        f"{BIRDS}/reeds": page("Reeds", 'Still grey water hides a heron. <a href="/heron">Lanky fisherman</a>'),
        f"{BIRDS}/egret": egret,
        f"{BIRDS}/egret-copy": egret,
        f"{BIRDS}/cuckoo": page("Cuckoo", "A cuckoo calls."),
        f"{BIRDS}/dodo": page("Dodo", "A dodo waddles."),
        f"{BIRDS}/swift": page("Swift", "A swift screams.", f"{BIRDS}/nests"),
    }
    site.update(near)
    site[f"{BIRDS}/"] = page("Birds", "Welcome.", *near, f"{BIRDS}/dead", f"{BIRDS}/private")
    site[f"{BIRDS}/robots.txt"] = plain("User-agent: *\nDisallow: /private")
    site[f"{BIRDS}/nests"] = page("Nests", "All of them.", *NESTS, f"{BIRDS}/cuckoo/egg")
    for n, url in enumerate(NESTS):
        site[url] = page(f"Nest {n}", f"Twigs, {n} in all.")
    for home, word, urls in (SHOP, "Teapot", WARES), (MILL, "Flour", SACKS):
        site[f"{home}/"] = page(home, "Open daily.", *urls)
        site.update({url: page(f"{word} {n}", f"{word} at {n} pence.") for n, url in enumerate(urls)})
    return site


def close_shops(site):
    for url in WARES + SACKS:
        del site[url]

"""Made-up messages whose words tell their topic, in several scripts."""

import random

import polars as pl

from tests.formats.reading import written

# For each language: the space between words, words of no topic, and those of each topic.
LANGUAGES = {
    "english": (
        " ",
        "the my please today was is very and again since about with could you help",
        {
            "billing": "invoice refund charged payment",
            "delivery": "parcel courier late shipping",
            "login": "password locked signin reset",
        },
    ),
    "russian": (
        " ",
        "мой пожалуйста сегодня был очень и снова вы помогите уже",
        {"billing": "счёт возврат оплата", "delivery": "посылка курьер доставка"},
    ),
    "hindi": (
        " ",
        "मेरा कृपया आज था बहुत और फिर आप मदद करें",
        {"billing": "बिल भुगतान रकम", "delivery": "पार्सल डाकिया देरी"},
    ),
    "chinese": (
        "",
        "我的 请 今天 非常 还是 你们 帮忙 已经 为什么 这个",
        {"billing": "发票 退款 付钱", "delivery": "包裹 快递 送货"},
    ),
    "thai": (
        "",
        "ของฉัน กรุณา วันนี้ มาก และ อีกครั้ง คุณ ช่วย ทำไม แล้ว",
        {"billing": "ใบเสร็จ คืนเงิน ชำระ", "delivery": "พัสดุ ขนส่ง ล่าช้า"},
    ),
}


def messages(rows, seed=0, language="english", topics=2):
    """Columns `note` and `topic`, which the note gives away but for one row in ten."""
    pick = random.Random(seed)
    space, fillers, telling = LANGUAGES[language]
    names, records = list(telling)[:topics], []
    for _ in range(rows):
        topic = pick.choice(names)
        words = pick.choices(fillers.split(), k=pick.randint(5, 9))
        words.insert(pick.randrange(5), pick.choice(telling[topic].split()))
        label = pick.choice(names) if pick.random() < 0.1 else topic
        records.append({"note": space.join(words) + pick.choice(".?!"), "topic": label})
    return pl.DataFrame(records)


def send(client, path, frame, format="csv", **query):
    name = "rows." + {"ndjson": "jsonl"}.get(format, format)
    return client.post(path, params=query, files={"file": (name, written(frame, format))})


def fitted(client, frame, format="csv", **query):
    reply = send(client, "/train", frame, format, **query)
    assert reply.status_code == 201, reply.text
    return reply.json()


def scored(client, card, features, **options):
    body = {"model_id": card["model_id"], "features": features, **options}
    return client.post("/predict", json=body)


def types(card):
    return {f["name"]: f["type"] for f in card["features"] if f.get("used", True)}

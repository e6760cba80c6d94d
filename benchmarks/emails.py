"""Wraps a request in an email. The greetings and signatures are model-written, and their people made up.

The constants of `firth.labels.spans` were chosen on `TUNING`. The benchmark reports on `HELD_OUT`.
"""

import re
from typing import NamedTuple


class Parts(NamedTuple):
    greetings: list[str]
    openers: list[str]
    closers: list[str]
    sign_offs: list[str]
    signatures: list[str]
    disclaimers: list[str]


TUNING = Parts(
    greetings=[
        "Hello,",
        "Hi there,",
        "Dear Sir or Madam,",
        "Good morning,",
        "Hi team,",
        "Dear Customer Service,",
        "Hey!",
        "To whom it may concern,",
        "Hello support, I hope you are well.",
        "Dear Ms Patel,",
    ],
    openers=[
        "I hope you can help me with something.",
        "I have been a customer of yours for six years and have never had to write before.",
        "I tried calling yesterday but nobody picked up.",
        "Sorry to bother you on a Friday.",
        "My colleague suggested that I write to this address.",
    ],
    closers=[
        "Could you please get back to me as soon as you can?",
        "I am away at a conference until Thursday, so email is best.",
        "Please let me know if you need any more details from me.",
        "It is rather urgent, and I would be grateful for a quick reply.",
    ],
    sign_offs=[
        "Kind regards,",
        "Thanks,",
        "Best,",
        "Many thanks in advance.",
        "Yours faithfully,",
        "Cheers",
        "Thank you for your help.",
        "I look forward to hearing from you. Regards,",
    ],
    signatures=[
        "Sarah Whitfield\nSenior Buyer\nAcme Industrial Supplies Ltd\n12 Harbour Road, Bristol",
        "Tom",
        "Dr. Anil Rao\nDepartment of Chemistry\nUniversity of Leeds",
        "Maria Gonzalez\nOffice Manager, Greenfield Dental Clinic\nTel: 0161 496 0123",
        "J. Okafor\nSent from my iPhone",
        "Peter Lindqvist\nHead of Sales | Nordic Timber "
        "AB\nwww.nordictimber.example\npeter@nordictimber.example",
        "Chloe Martin\nAccounts Payable\nRiverside Catering Co.\nPhone 555-0142, Fax 555-0143",
        "Wei Zhang\nSoftware Engineer at Bluebird Robotics",
        "Karen O'Neill\nFreelance photographer\nFollow me on Instagram",
    ],
    disclaimers=[
        "This email and any attachments are confidential and intended solely for the addressee. If "
        "you have received it in error, please notify the sender and delete it.",
        "Please consider the environment before printing this email.",
        "Registered in England and Wales, company number 0123456. Registered office: 4 King "
        "Street, London. This message has been scanned for viruses.",
        "The views expressed here are those of the author and not necessarily those of the "
        "company. We accept no liability for any damage caused by this message.",
    ],
)
HELD_OUT = Parts(
    greetings=[
        "Good afternoon all,",
        "Dear helpdesk,",
        "Greetings from Lisbon!",
        "FAO the complaints desk:",
        "Hiya",
        "Morning folks -",
        "Subject: Query\nEsteemed colleagues,",
        "Happy New Year to everyone over there!",
    ],
    openers=[
        "Apologies if this is the wrong inbox.",
        "I am writing on behalf of my elderly father.",
        "We spoke briefly on Tuesday about this.",
        "Quick one before the weekend.",
        "First of all, I really like the new design.",
    ],
    closers=[
        "Any advice would be much appreciated.",
        "You can reach me on my mobile after five.",
        "I have copied in my business partner.",
        "No rush, whenever you have a moment.",
    ],
    sign_offs=[
        "Warm wishes,",
        "Sincerely",
        "All the best,",
        "Ta very much!",
        "With gratitude,",
        "Respectfully yours,",
        "Speak soon",
    ],
    signatures=[
        "Ingrid Haugen\nChief Financial Officer\nFjordline Shipping AS\nStrandgaten 18, 5013 Bergen, Norway",
        "Marcus Bell (he/him)\nRegional Logistics Coordinator\nM: +1 202 555 0188 | O: +1 202 555 0109",
        "Prof. Yuki Tanabe, PhD\nInstitute for Marine Ecology\nRoom 4.12, North Campus",
        "Fatima\nGet Outlook for Android",
        "Declan Moriarty\nMoriarty & Sons Plumbing and Heating\nFamily run since 1974\nFree "
        "quotes, no call-out fee",
        "Priya Nair\nPartner, Nair Holloway Solicitors LLP\npriya@nairholloway.example\nBook a "
        "meeting with me",
        "Lucas Ferreira\nCredit Control\nAtlas Payments Group\nSuite 900, 77 Exchange Plaza, Toronto",
        "Mit freundlichen Grüßen\nAnke Brandt\nEinkauf, Brandt Maschinenbau GmbH",
    ],
    disclaimers=[
        "NOTICE: This transmission may contain legally privileged material. Unauthorised "
        "disclosure, copying or distribution is strictly prohibited and may be unlawful.",
        "Beware of cybercrime: our bank details will never change by email. Always telephone us "
        "before you transfer any funds.",
        "My working hours may differ from yours, so do not feel obliged to answer outside your "
        "own. Winner of the Small Business Award.",
        "Personal data is processed under our privacy policy. Calls are recorded for training "
        "purposes. To unsubscribe, click here.",
    ],
)
FORMS = ["one-line signature", "several lines", "with a disclaimer", "with small talk too", "no punctuation"]


def email(request, form, parts, random):
    greeting, opener, closer, sign_off, signature, disclaimer = (
        one[random.integers(len(one))] for one in parts
    )
    line = f"{greeting} {request} {sign_off} {', '.join(signature.splitlines())}."
    chatty = f"{opener} {request} {closer}"
    return {
        "one-line signature": line,
        "several lines": f"{greeting}\n\n{request}\n\n{sign_off}\n{signature}",
        "with a disclaimer": f"{greeting}\n\n{request}\n\n{sign_off}\n{signature}\n\n{disclaimer}",
        "with small talk too": f"{greeting}\n\n{chatty}\n\n{sign_off}\n{signature}\n\n{disclaimer}",
        "no punctuation": " ".join(re.sub(r"[.,:!?|]", " ", line).lower().split()),
    }[form]

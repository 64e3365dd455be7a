"""What the customers and the scripted model of support_service.py say, by language and topic. Model-written.

Each entry is a request and its reply. `{n}` is an order's or an invoice's number.
"""

TEXTS = {
    "en": {
        "order": [
            ("Where is my order {n}?", "Your order {n} has been shipped and should arrive within two days."),
            ("Has order {n} been sent yet?", "Yes, order {n} left our warehouse yesterday and is on its way to you."),
        ],
        "invoice": [
            ("Please send me invoice {n} for our accounts.", "I have sent invoice {n} to your email address."),
            ("What is the total on invoice {n}?", "The total on invoice {n} is 240 euros, and it has been paid."),
        ],
        "help": [
            ("How do I return an item?", "You can return any item within 30 days with the label in your account."),
            ("How do I change my password?", "Open the settings of your account and choose a new password there."),
        ],
        "gift card": [
            ("How do I redeem a gift card?", "I'm sorry, I could not find anything about gift cards in our help."),
            ("Does my gift card expire?", "Unfortunately I was unable to find any information about gift cards."),
        ],
        "thanks": [("Thank you, that's all.", "You are welcome, and I hope that you have a good day.")],
        "once more": [("Could you try invoice {n} again? We need it today.", "I have sent invoice {n} to you again.")],
        "no invoice": "I'm sorry, I am unable to retrieve invoice {n} at the moment.",
    },
    "de": {
        "order": [
            ("Wo ist meine Bestellung {n}?", "Ihre Bestellung {n} wurde versandt und ist in zwei Tagen bei Ihnen."),
            ("Ist die Bestellung {n} schon unterwegs?", "Ja, die Bestellung {n} hat gestern unser Lager verlassen."),
        ],
        "invoice": [
            ("Bitte schicken Sie mir die Rechnung {n}.", "Ich habe die Rechnung {n} an Ihre Adresse geschickt."),
            ("Wie hoch ist die Rechnung {n}?", "Die Rechnung {n} beläuft sich auf 240 Euro und ist bereits bezahlt."),
        ],
        "help": [
            ("Wie schicke ich etwas zurück?", "Sie können jeden Artikel innerhalb von 30 Tagen zurückschicken."),
            ("Wie ändere ich mein Passwort?", "Öffnen Sie die Einstellungen und wählen Sie dort ein neues Passwort."),
        ],
        "gift card": [
            ("Wie löse ich einen Gutschein ein?", "Leider konnte ich dazu in unserer Hilfe nichts finden."),
            ("Läuft mein Gutschein ab?", "Es tut mir leid, ich kann keine Informationen zu Gutscheinen finden."),
        ],
        "thanks": [("Vielen Dank, das war alles.", "Sehr gerne, ich wünsche Ihnen noch einen schönen Tag.")],
        "once more": [("Bitte versuchen Sie die Rechnung {n} noch einmal.", "Ich habe die Rechnung {n} neu gesendet.")],
        "no invoice": "Es tut mir leid, ich kann die Rechnung {n} im Moment nicht abrufen.",
    },
    "it": {
        "order": [("Dov'è il mio ordine {n}?", "Il suo ordine {n} è stato spedito e arriverà entro due giorni.")],
        "gift card": [
            ("Come posso usare un buono regalo?", "Mi dispiace, non sono riuscito a trovare nulla sui buoni regalo."),
        ],
    },
}

COMMENTS = {
    "en": ("That helped, thanks", "Did not help me"),
    "de": ("Hat mir geholfen", "Hat mir nicht geholfen"),
    "it": ("Molto utile", "Non mi ha aiutato"),
}

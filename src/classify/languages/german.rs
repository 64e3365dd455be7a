//! German. The verb may come before its subject (`leider konnte ich`) or last (`dass ich es nicht finden konnte`), and
//! the negation stands far from it. Both `Sie` and `du` are read.

use crate::classify::vocabulary::Vocabulary;

#[rustfmt::skip]
pub const VOCABULARY: Vocabulary = Vocabulary {
    code: "deu",
    common_words: &[
        "aber", "auch", "auf", "aus", "bei", "beim", "bitte", "das", "dass", "dein", "deine", "dem", "der",
        "dich", "die", "diese", "dieser", "dir", "ein", "eine", "einen", "einer", "es", "für", "gibt", "habe",
        "haben", "ich", "ihnen", "ihr", "ihre", "ihrer", "ist", "jetzt", "kann", "kein", "keine", "keinen",
        "können", "konnte", "leider", "mich", "mir", "mit", "nach", "nicht", "nichts", "noch", "oder", "sich",
        "sie", "sind", "und", "uns", "vom", "von", "werde", "werden", "wir", "wird", "wurde", "wurden", "zu",
        "zum", "zur",
    ],
    key_words: &[
        "abend", "abgebrochen", "abgelaufen", "abgelehnt", "abgeschlossen", "aktualisiert", "angelegt",
        "anmeldung", "ausnahme", "berechtigung", "berechtigungen", "bis", "ciao", "dank", "danke",
        "dankeschön", "einträge", "erfolgreich", "ergebnis", "ergebnisse", "erledigt", "erstellt",
        "fehlgeschlagen", "gefunden", "gesendet", "gespeichert", "grüß", "grüezi", "guten", "hallo", "hast",
        "kannst", "lass", "lautet", "moin", "schönen", "schönes", "servus", "treffer", "tschüs", "tschüss",
        "überschritten", "ungültige", "ungültiger", "ungültiges",
        "verboten", "verweigert", "wann", "welche", "welchem", "welchen", "welcher",
        "welches", "wie", "wiedersehen", "wo", "wohin", "zeitlimit", "zeitüberschreitung", "zugriff",
    ],
    key_endings: &["fehler"],
    error_start: r"^(?:
          (?:\w+er\s)? (?:[\w-]*fehler|ausnahme|fehlgeschlagen) \s* (?: [:!] | -\s | \.?$ | \(?\d+\)? \s* (?:[:(-]|$) )
        | fehler\s(?:beim?|während|in|im)\b [^\n:.]* :
        | (?:es\sist\s)? ein\s(?:\w+\s)?fehler\s(?:ist\s)?aufgetreten
        )",
    short_error_start: r"^(?:
          fehler\s(?:beim?|während)\s | beim?\s … ist\sein\s(?:\w+\s)?fehler\saufgetreten
        | (?:\S+\s){1,5} fehlgeschlagen \s*(?:[-:;,.!(]|$)
        | … \bkonnten?\s(?:nicht|keine\sverbindung)\s … \bwerden\b
        | ungültige[rs]?\s\w+: | zeitüberschreitung | (?:\w+\s){0,4}zeitlimit\s … überschritten
        | (?:der\s)?zugriff\s … (?:verweigert|nicht\s(?:erlaubt|gestattet))
        | (?:keine|fehlende|unzureichende)\sberechtigung | kein\szugriff | nicht\s(?:autorisiert|berechtigt)
        | (?:sie\shaben|du\shast)\skeine(?:\sberechtigung|n\szugriff) | (?:sie\ssind|du\sbist)\snicht\sberechtigt
        | (?:der\s|die\s)?\w*(?:dienst|server|service|datenbank)\s(?:\w+\s){0,3} nicht\s(?:erreichbar|verfügbar)
        | verbindung\s … (?:abgelehnt|verweigert|abgebrochen|nicht\smöglich) | zu\sviele\sanfragen
        )",
    harmless_start: r"^(?: (?:fehler|fehlgeschlagen):\s* (?: 0 \s* (?:[,;\n]|$) | keiner? \.?\s*$ )
        | kein\w*\s(?:\w+\s)?(?:fehler|fehlgeschlagen) | .* \b0\s(?:\w+\s)?fehlgeschlagen )",
    nothing_found: r"^[(<]? (?:leider\s)? (?:es\s)? (?:(?:wurden?|gibt|konnten?|sind|liegen)\s(?:es\s)?)? (?:leider\s)? (?:
          (?:kein\w*|0|nichts)\s … \b(?:gefunden|vorhanden|vor\.?$)
        | (?:kein\w*|0)\s(?:\w+\s)?(?:\w*ergebnis(?:se)?|treffer|einträge|eintrag|dokumente|daten|datensätze|übereinstimmung\w*)
            (?: \s*[.!)>]?$ | \s(?:für|zu[mr]?|verfügbar|vor)\b )
        | … \b(?:ergab|lieferte|brachte)\s(?:leider\s)?(?:kein|nichts|0\s)
        | (?:für|zu[mr]?|ich|wir)\s … \b(?:kein\w*|nichts)\s … \b(?:gefunden|finden)\b
        | (?:[^\s:]+\s){0,6} nicht\sgefunden (?:\swerden)? [.!]?$
        )",
    all_clear: r"\b(?:kein\w*|0)\s(?:\w+\s)?(?:\w*fehler|probleme|warnungen|konflikte|verstöße|schwachstellen|auffälligkeiten)\b",
    success: r"\b(?:erfolgreich|erledigt|abgeschlossen|gespeichert|gesendet|versendet|verschickt|aktualisiert|erstellt|angelegt)\b",
    rejects: r"^(?:ungültige[rs]?|fehlende[rs]?|unbekannte[rs]?)\s
        | ^[^.:;!\n]*? \b(?: nicht\s(?:gültig|gefunden|erlaubt|zulässig|möglich|angegeben) | ist\s(?:ungültig|erforderlich) | fehlt | existiert\snicht )\b",
    timeout: r"zeitüberschreitung | (?:zeitlimit|wartezeit)\b … (?:überschritten|abgelaufen|erreicht) | nicht\srechtzeitig\sgeantwortet
        | antwortete?\snicht\srechtzeitig",
    timeout_setting: r"(?:ungültige|unbekannte|fehlende)\w*\s(?:wert\sfür\s)?(?:timeout|zeitlimit)\b | \b(?:timeout|zeitlimit)\s(?:muss|darf)",
    denied: r"zugriff\b … (?:verweigert|verboten|nicht\s(?:erlaubt|gestattet)) | \bkein(?:en)?\szugriff
        | (?:keine|fehlende|unzureichende|nicht\sdie)\s(?:\w+\s)?\w*(?:berechtigung|rechte\b) | berechtigung\s(?:fehlt|verweigert)
        | \bnicht\s(?:autorisiert|berechtigt|authentifiziert) | (?:anmeldung|authentifizierung)\s(?:ist\s)?(?:fehlgeschlagen|erforderlich)",
    gave_up: r"\b(?: (?:ich|wir)\s(?:kann|können|konnten?) | (?:kann|können|konnten?)\s(?:ich|wir) )\b
            … (?:,\s(?:die|der|das|den|nach)\s … ,)? … \b(?:nicht|kein)\w*\s …
            \b(?: finden|abrufen|aufrufen|zugreifen|einsehen|laden|lesen|öffnen|erreichen|herstellen|abschließen|fortfahren
                | ermitteln|beantworten|berechnen|lösen|beheben ) \b
        | \b(?: (?:ich|wir)\skonnten? | konnten?\s(?:ich|wir) )\b … \bnicht\s(?:\w+\s)?\w+(?:en|ern|eln) (?:[.,;:!]|\s-|$)
        | \b(?:ich|wir)\s … \b(?:nicht|kein)\w*\s … \b(?:finden|abrufen|zugreifen|laden|öffnen|abschließen|ermitteln)\s(?:kann|konnten?)\b
        | \b(?:konnten?|ließ(?:en)?\ssich|lässt\ssich)\s … \b(?:nicht|kein)\w*\s …
            \b(?: (?:gefunden|abgerufen|geladen|geöffnet|ermittelt|abgeschlossen)\swerden | abrufen|laden|finden )\b
        | \b(?:mir|uns)\s … \bnicht\sgelungen | \bgelingt\s(?:es\s)?mir\s … \bnicht\b | \bwar\s(?:es\s)?(?:mir|uns)\s … \bnicht\smöglich
        | \b(?:ich\swar|war\sich)\s … \bnicht\sin\sder\slage
        | \b(?: (?:ich\sbin|bin\sich)\s … \bnicht\sin\sder\slage | ist\s(?:es\s)?mir\s … \bnicht\smöglich ),? …
            \b(?:abzurufen|zuzugreifen|abzuschließen|zu\s(?:finden|laden|öffnen|ermitteln|beantworten))
        | \b(?:ich\shabe|habe\sich)\s … \b(?: (?:nicht|kein)\w*\s … \b(?:gefunden|finden\skönnen|abrufen\skönnen)
            | keinen\szugriff | keine\sinformationen | nicht\s(?:genug|genügend|die\s(?:nötigen|notwendigen|erforderlichen)) )\b
        | \b(?:ich\sfinde|finde\sich)\s(?:leider\s)?(?: kein | … \b(?:leider\s(?:nicht|kein)|nichts\b) )
        | \b(?:ich\shabe|habe\sich)\s(?:\w+\s){0,2}(?:probleme|schwierigkeiten)\b
        | \b(?:ich\sweiß|weiß\sich)\s(?:(?:es|das|leider|die\santwort)\s)*nicht(?:\.|$|,\swie) | \bich\sgebe\sauf\b
        | \b(?:liegen\smir|mir\sliegen)\s … \bkeine\s(?:\w+\s)?(?:informationen|angaben|daten) | \bhat\s(?:\w+\s)?leider\snicht\s(?:geklappt|funktioniert)
        | \b(?:ich\skann|kann\sich)\s … \b(?:gerade|derzeit|momentan|zurzeit|aktuell|im\smoment)\s … \b(?:nicht|kein)
        | \b(?:entschuldig\w+|tut\smir\sleid|leider)\b[^.!?]* \bnicht\s(?:abrufbar|erreichbar) | \bleider\s(?:\w+\s){0,3}fehlgeschlagen
        | \b(?:mir\sfehl(?:t|en)|fehl(?:t|en)\smir)\s … \b(?:berechtigung|zugriff|rechte)
        | \b(?:ist|trat)\s … \bein\s(?:\w+\s)?(?:fehler|problem)\sauf(?:getreten)?\b
        | \b(?:es\sscheint|scheint\ses|anscheinend\sgibt\ses|offenbar\sgibt\ses|leider\sgab\ses|es\sgab\sleider)\b
            (?:,\s(?:dass|als))? … \bein(?:en)?\s(?:\w+\s)?(?:fehler|problem)\b",
    recovered: r"\bkein\w*\s(?:\w+\s)?(?:fehler|probleme|konflikte|auffälligkeiten|unstimmigkeiten|offenen)\b
        | \b(?:aber|daher|deshalb|inzwischen|jetzt|nun)\s … \b(?:behoben|gelöst|geklappt|funktioniert|verwendet)(?:[.,!]|\sund|$)
        | \bzweiten?\sversuch\s … \b(?:geklappt|erfolgreich|funktioniert)",
    next_step: r"^(?: (?:(?:einen\s)?(?:moment|augenblick)(?:\sbitte)?|gut|gerne?|okay|alles\sklar|natürlich)[,:]?\s(?:-\s)? )? (?:
          dann\s\w+e\sich\s(?:jetzt|nun)\b
        | (?:jetzt|nun|als\snächstes|zuerst|zunächst)\s(?:werde|muss|prüfe|überprüfe|suche|rufe|schaue|versuche|sende|lade)\sich\b
        | ich\swerde\s(?: (?:jetzt|nun)\b | … \b(?:\w*prüfen|\w*suchen|nachsehen|nachschauen|abrufen|aufrufen|abfragen|ausführen)\b )
        | ich\s(?:prüfe|überprüfe|suche|schaue|versuche)\b | ich\s(?:rufe|frage)\s … \bab\b | ich\ssehe\s … \b(?:nach|an)\W*$
        | (?:lassen\ssie|lass)\s(?:mich|uns)\s … \b(?:\w*prüfen|\w*suchen|\w*sehen|\w*schauen|abrufen|abfragen)\b )",
    waits_for_user: r"\?|\bsobald\b | \b(?:wenn|falls|nachdem|sofern)\s(?:sie|du|ihr|ich)\b | \bmelden?\b | \bbescheid\b",
    asks_user: r"(?: ^\W* | [,:;]\s | -\s? ) (?:(?:und|aber)\s)? (?:(?:für|von|zu|an|auf|in|um|unter|mit|bei)\s)?
            (?: welche\w* | was|wo|wohin|wann|wer|wessen | wie\s(?:viele?|lautet|lauten|heißt|heißen|ist)
              | geht\ses\sum|haben\ssie|hast\sdu|meinen\ssie|meinst\sdu|wissen\ssie|weißt\sdu|kennen\ssie|kennst\sdu ) \b .* \?$
        | \b(?: (?:können|könnten|würden)\ssie | (?:kannst|könntest|würdest)\sdu )\s .*
            \b(?:nennen|mitteilen|geben|angeben|senden|schicken|sagen|bestätigen|beschreiben|verraten)\b
        | \b(?:nennen|teilen|geben|senden|schicken|sagen|bestätigen|beschreiben)\ssie\s(?:mir|uns|bitte)\b
        | \bbitte\s(?:nenne?n?|teile?n?|gib|geben|senden?|schicke?n?|sage?n?|bestätigen?|beschreibe?n?)\b
        | \b(?:nenne?|gib|schicke?|sage?|teile?)\smir\b
        | \b(?: (?:ich|wir)\s(?:benötige|brauche|bräuchte)n? | (?:benötige|brauche|bräuchte)n?\s(?:ich|wir) )\s …
            \b(?:ihren?|deinen?|von\s(?:ihnen|dir)|angaben|informationen|details|\w*nummer)\b",
    offers_more: r"\b(?:sonst|noch)\s(?:etwas|was|irgend\w+|fragen)\b | \bsonst\snoch\b | \b(?:weitere|andere)\w*\s(?:fragen|hilfe|anliegen|wünsche)
        | ^\W*(?:wenn|falls|sollten?|solltest|bei\sfragen)\s | ,\s(?:ob|wenn|falls)\s | \b(?:feedback|rückmeldung)\b
        | \b(?:kann|darf)\sich\s … \b(?:helfen|weiterhelfen|behilflich|tun)\b | \b(?:halten\ssie|hältst\sdu)\b
        | \b(?:bevorzugen\ssie|bevorzugst\sdu)\b | \bkeine\s(?:\w+\s)?(?:angaben|informationen)",
    deeds: r"\b(?: (bezahlt|überwiesen|(?:zurück|rück)?erstattet|gutgeschrieben) | (storniert|gekündigt|abgesagt)
        | ((?:um)?gebucht|reserviert) | (gesendet|gesandt|geschickt|weitergeleitet|eingeladen|benachrichtigt)
        | (erstellt|angelegt|hinzugefügt|eingetragen) | (aktualisiert|geändert|verschoben|gelöscht|entfernt|gespeichert) )\b",
    own_claim: r"\b(?: (?:ich|wir)\shaben? | haben?\s(?:ich|wir) )\s (?: … | [^~]*\b(?:uhr|\d+),\s ) ~ | \b(?:erfolgreich|soeben)\s … ~",
    passive_claim: r"\b(?: wurden? | (?:ist|sind)\s(?:jetzt|nun) )\s … ~",
    no_claim: r"\?$ | \b(?:nicht|kein\w*|nie|sobald|wenn|falls|nachdem|bis|ob|wird|werden|kann|können|könnte|soll\w*|muss)\b[^~,]*~
        | \b(?:bereits|schon|gestern|zuvor|unten|oben)\b | \bwurden?\s … \bam\s\d | \b(?:zusammenfassung|übersicht|entwurf|beispiel)\b",
    record: r"(?: adresse|anschrift|bestellung|buchung|datei|eintrag|e-?mail|erinnerung|kalender|konto|kunde|passwort|profil|rechnung
        | reservierung|termin|ticket|aufgabe|abo|abonnement|vertrag|warenkorb )",
    asks_for_change: r"^\W*(?:ja|okay|ok|gerne?|genau|bestätig\w*)\b
        | \b(?: (?:stornier|kündig|erstatt|zurückerstatt|(?:um)?buch|reservier|schick|send|änder|lösch|aktualisier|verschieb|überweis|bezahl|erstell)(?:en?)?
            | eintragen|hinzufügen|anlegen|absagen|trag|trage )\b | \b(?:möchte|will|hätte)\s … (?:erstattung|geld\szurück|termin|tisch)",
    asks_for_text: r"\b(?: übersetz\w* | formulier\w* | korrigier\w* | zusammenfass\w* | entwurf | grammatik )",
    draft: r"\b(?:entwurf|vorlage|übersetzung)\b | (?m:^sehr\sgeehrte)",
    courtesy: r"\b(?: hallo|moin|servus|grüezi | grüß\s(?:gott|dich) | guten?\s(?:morgen|tag|abend|nacht) | wie\sgeht(?:\s?s|\ses)(?:\sihnen|\sdir)?
        | (?: (?:vielen\s|herzlichen\s|besten\s|lieben\s|tausend\s)+dank | danke(?:\s?schön|\ssehr|\sdir|\sihnen|\svielmals)? )
            (?: \sfür\s(?:(?:die|ihre|deine)\s(?:\w+\s)?(?:hilfe|zeit|info|information|antwort|auskunft|unterstützung|mühe)|alles) | \sdafür )?
        | tschüss?|ciao | auf\swieder(?:sehen|hören) | bis\s(?:bald|dann|später|morgen)
        | (?:einen\s|ein\s)?schöne[ns]\s(?:tag|abend|wochenende)(?:\snoch)? | das\s(?:war|wäre?|ist)(?:\s?s|\ses|\salles)(?:\sschon)? )\b",
    courtesy_filler: r"\b(?: das\s(?:hilft(?:\smir)?(?:\ssehr|\sweiter)?|hat\s(?:mir\s)?(?:sehr\s)?geholfen) | (?:das\swar\s)?(?:sehr\s)?hilfreich
        | alles\sklar | (?:sehr\s)?gut|super|prima|perfekt|toll|klasse|wunderbar|verstanden|nein|ach\sso|und|dann|zusammen|nochmals?|trotzdem
        | für\sheute|ebenfalls|gleichfalls )\b",
    counted_nouns: &[],
    never_names: &[
        "abfrage", "anfrage", "anfragen", "anmeldung", "antwort", "ausnahme", "authentifizierung", "berechtigung",
        "berechtigungen", "datei", "datenbank", "dienst", "fehler", "rechte", "sekunden", "server", "verbindung",
        "wartezeit", "wert", "zeitlimit", "zeitüberschreitung", "zugriff",
    ],
    linking_words: &["ist", "lautet"],
    sentence_words: &[
        "abgelaufen", "abgelehnt", "das", "der", "ein", "eine", "erforderlich", "falsch", "fehlt", "für",
        "gesperrt", "kein", "keine", "muss", "nicht", "oder", "und", "ungültig", "wurde",
        "zeitüberschreitung", "zu",
    ],
    cause_keys: &["ausnahme", "fehler", "fehlgeschlagen", "grund", "meldung", "ursache"],
    articles: &["der", "das", "ein", "eine", "einen"],
};

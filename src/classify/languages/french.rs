//! French. A space may stand before `:`, `?` and `!`. Both `vous` and `tu` are read.

use crate::classify::vocabulary::Vocabulary;

#[rustfmt::skip]
pub const VOCABULARY: Vocabulary = Vocabulary {
    code: "fra",
    common_words: &[
        "ai", "au", "aucun", "aucune", "aux", "avec", "avez", "bien", "cela", "ces", "cette", "dans", "des",
        "désolé", "du", "elle", "est", "et", "été", "être", "je", "le", "les", "merci", "nous", "pas", "peut",
        "peux", "pour", "pouvez", "puis", "qu", "quel", "quelle", "sera", "sont", "suis", "sur", "très",
        "une", "vos", "votre", "vous",
    ],
    key_words: &[
        "accès", "adieu", "autorisation", "autorisé", "bientôt", "bonjour", "bonne", "bonsoir", "coucou",
        "créé", "de", "délai", "dépassé", "échec", "échoué", "effectué", "enregistré", "envoyé", "erreur",
        "expiré", "indisponible", "insuffisantes", "insuffisants", "interdit", "introuvable", "invalide",
        "laisse",
        "laissez", "moi", "quelles", "quels", "refusé", "refusée", "résultat", "résultats", "réussi",
        "réussie", "revoir", "rien", "salut", "succès", "terminé", "trop", "trouvé", "trouvée", "veuillez",
    ],
    key_endings: &[],
    error_start: r"^(?:
          (?:erreur|échec) (?:\s(?:interne|fatale|inattendue|inconnue|serveur|réseau|http|api|sql))?
            \s* (?: [:!] | -\s | \.?$ | \(?\d+\)? \s* (?:[:(-]|$) )
        | (?:erreur|échec)\s(?:lors|pendant|de|du|d'|en|dans) [^\n:.]* :
        | une\serreur\s(?:\w+\s)?(?:s'est\sproduite|est\ssurvenue)
        )",
    short_error_start: r"^(?:
          impossible\s(?:de\s|d') | échec\s(?:de\s|du\s|d'|lors) | erreur\s(?:lors|pendant|interne|de\s(?:connexion|syntaxe))
        | (?:\S+\s){1,8} (?:a\séchoué|échouée?) \s*(?:[-:;,.!(]|$)
        | (?:le\s)?(?:délai|temps)\s(?:d'attente\s|de\s\w+\s)?(?:a\sété\s|est\s|a\s)?(?:dépassé|expiré|écoulé)
        | la\s(?:requête|connexion)\sa\s(?:expiré|dépassé\sle\sdélai) | … \bn'a\spas\spu\sêtre\s | \w+\sinvalide\s?:
        | (?:l')?(?:accès|permission|autorisation|connexion)\s … \b(?:refusée?|interdit|non\s(?:autorisé|accordée))\b
        | non\sautorisé | (?:droits|permissions|autorisations)\sinsuffisant
        | (?:vous\sn'avez|tu\sn'as)\spas\s(?:l'autorisation|la\spermission|les\sdroits|accès) | vous\sn'êtes\spas\sautorisé
        | (?:le\s)?(?:service|serveur)\s(?:\w+\s){0,4}(?:indisponible|injoignable) | trop\sde\srequêtes
        )",
    harmless_start: r"^(?: (?:erreur|échec)\s?:\s* (?: 0 \s* (?:[,;\n]|$) | aucune? \.?\s*$ ) | aucun\w*\s … échoué | .* \b0\s(?:\w+\s)?échoué )",
    nothing_found: r"^[(<]? (?:désolée?,?\s)? (?:il\sn'y\sa\s)? (?:
          (?:aucune?|0|pas\sde)\s … \b(?:trouvée?s?|correspond\w*)\b
        | (?:aucune?\s|0\s|pas\sde\s|pas\sd')(?:résultat|donnée|document|enregistrement|élément|entrée|information|correspondance)s?
            (?: \s*[.!)>]?$ | \s(?:pour|disponible) )
        | rien\s … \b(?:trouvé|correspond)
        | … \bn'a(?:i|vons)?\s(?: (?:donné|renvoyé|retourné|trouvé)\saucun | rien\s(?:donné|trouvé) | pas\strouvé )
        | impossible\sde\strouver
        | (?:[^\s:]+\s){0,6} (?:introuvable|non\strouvée?|n'a\spas\s(?:été|pu\sêtre)\strouvée?) \s?[.!]?$
        )",
    all_clear: r"\b(?:aucune?\s|0\s|pas\sde\s|pas\sd')(?:erreur|problème|avertissement|conflit|anomalie|vulnérabilité)",
    success: r"\b(?:succès|(?:réussi|terminé|effectué|enregistré|envoyé|créé)e?s?|mise?\sà\sjour)\b",
    rejects: r"^[^.:;!\n]*? \b(?: invalide|introuvable|manquante?|inconnue? | non\s(?:valide|fournie?|trouvée?) | est\s(?:requise?|obligatoire)
        | n'(?:existe\spas|est\spas\svalide) )\b",
    timeout: r"\b(?:délai|temps)\s(?:d'attente\b|de\s(?:réponse|connexion)\b|imparti\b) … (?:dépassé|expiré|écoulé) | \bdélai\s(?:dépassé|expiré)
        | (?:expiration|dépassement)\sd[ue]\sdélai | dépassé\sle\sdélai\s(?:imparti|d.attente) | \b(?:requête|connexion)\sa\sexpiré | pas\srépondu\sà\stemps",
    timeout_setting: r"\btimeout\s(?:doit|invalide|inconnu|manquant) | paramètre\stimeout",
    denied: r"\b(?:accès|permission|autorisation)\b … \b(?:refusé|interdit|non\saccordé) | \b(?:non|pas)\s(?:autorisé|authentifié)
        | (?:droits|permissions|autorisations|privilèges)\sinsuffisant | \bpas\s(?:l'autorisation|la\spermission|les\sdroits|accès)
        | authentification\s(?:requise|échouée|a\séchoué) | échec\s(?:de\sl'|d')authentification",
    gave_up: r"\b(?:je|nous)\s(?:ne\s|n')(?:\w+\s|l')?(?:ai|avons|suis|sommes)\s(?:\w+\s)?pas\s(?:\w+\s)?
            (?: pu|réussi|parvenue?s?|arrivée?s?|trouvée?s?|été\s(?:en\smesure|capable) )\b
        | \b(?:je|nous)\sn'(?:ai|avons)\s(?:\w+ment\s)?(?: pu\s | (?:re)?trouvé\saucun | rien\strouvé )
        | \b(?:je|nous)\s(?:ne\s|n')(?:arriv|parv)\w+\s(?:\w+\s)?(?:pas|plus)\b
        | \b(?:je|nous)\sne\s(?:l\w+\s)?trouv(?:e|ons)\s(?:\w+\s)?(?:pas|aucune?|rien)\b
        | \b(?: (?:je|nous)\sne\s(?:peux|puis|pouvons)\s(?:\w+\s)?(?:pas\s)? | (?:suis|sommes)\s(?:\w+\s)?pas\s(?:\w+\s)?en\smesure\sd(?:e\s|')
              | (?:désolée?|malheureusement),?\simpossible\sd(?:e\s|')
              | (?:m'est\s(?:\w+\s)?impossible|suis\s(?:\w+\s)?(?:incapable|dans\sl'impossibilité))\sd(?:e\s|') )
            (?:\w+ment\s)? (?:l'|l[ea]\s|les\s|y\s|vous\s|m[e']\s?)?
            (?: (?:re)?trouver|localiser|récupérer|accéder|consulter|obtenir|lire|ouvrir|joindre|connecter|terminer|finaliser
              | continuer|poursuivre|déterminer|répondre|calculer|résoudre )\b
        | \bm'a\sété\simpossible | \bj'abandonne\b | \bje\sne\s(?:le\s)?sais\spas\s?(?:[.,]|$|comment) | \bne\sconnais\spas\sla\sréponse
        | \bje\s(?:n'ai|ne\sdispose)\s(?:\w+\s)?pas\s(?:d')?(?:accès|assez|suffisamment|(?:les|des)\s\w+\snécessaires)\b
        | \bn'(?:a|ont)\s(?:\w+\s)?pas\spu\sêtre\s(?:trouvé|récupéré|chargé|ouvert|déterminé|finalisé)
        | \b(?: je\srencontre | nous\srencontrons | j'ai\s(?:rencontré|eu) | nous\savons\srencontré | semble\s(?:qu'il\sy\sai?t?(?:\seu)?|y\savoir) )
            \s(?:\w+\s){0,3}(?:problème|erreur|difficulté|souci)
        | \b(?:une\serreur|un\sproblème)\s(?:\w+\s)?(?:s'est\sproduit|est\ssurvenu)
        | \b(?:je\sne\speux|ne\ssuis)\s … \b(?:pour\s(?:le\smoment|l'instant)|actuellement|en\sce\smoment)
        | \b(?:désolée?|malheureusement)\b[^.!?]* \b(?:inaccessible|injoignable|a\séchoué) | \ba\smalheureusement\séchoué
        | \bje\s(?:n'ai|ne\sdispose)\s(?:\w+\s)?(?:(?:d')?aucune\s|pas\sd')information | \bj'arrive\spas\b",
    recovered: r"\b(?:aucune?\s|trouvée?\sd(?:e\s|'))(?:erreur|problème|conflit|anomalie|bug)
        | \b(?:mais|donc|alors)\s(?:j'|je\sl'|nous\s)(?:ai|avons)\s(?:\w+\s)?(?:corrigé|résolu|réessayé|réussi|utilisé|pu)
        | \b(?:maintenant|désormais|été)\s(?:corrigé|résolu) | \bsi\sune?\s(?:erreur|problème) | \baucune?\s\w+\s(?:impayé|en\sretard)
        | \b(?:deuxième|seconde?)\s(?:essai|tentative)\sa\s(?:réussi|fonctionné|abouti)",
    next_step: r"^(?: (?:un\s(?:instant|moment)[^,]*|très\sbien|d'accord|bien\ssûr|entendu|parfait),\s )? (?:
          (?:maintenant|ensuite|d'abord|à\sprésent),?\s je\s(?:vais|dois)\s | je\svais\s(?:maintenant|à\sprésent|d'abord)\s
        | (?: je\svais\s(?:donc\s)? | laissez?-moi\s | permettez-moi\sd(?:e\s|') ) (?:l'|l[ea]\s|les\s)?
            (?:(?:ré)?essayer|vérifier|(?:re)?chercher|regarder|consulter|appeler|utiliser|(?:re)?lancer|récupérer|interroger|procéder)\b
        | je\s(?:vérifie|(?:re)?cherche|regarde|consulte|récupère|commence\spar|réessaie|(?:re)?lance)\b | (?:vérifions|essayons|cherchons)\b )",
    waits_for_user: r"\?|\b(?:dès\sque|une\sfois\sque|si|quand|lorsque|après\sque)\s(?:vous|tu|j'aurai) | \bdès\sréception | \b(?:reviens|revenir|reviendrai)\svers\b | \brecontact",
    asks_user: r"(?: ^\W* | [,:;]\s | -\s ) (?:(?:et|mais)\s)? (?:(?:pour|de|à|sur|dans|sous|avec)\s)?
            (?: quel(?:le)?s? | lequel|laquelle | où|quand|qui|combien | avez-vous|as-tu|auriez-vous|connaissez-vous|s'agit-il
              | (?:voulez-vous|veux-tu)\s(?:dire|parler) ) \b .* \?$
        | \b(?: (?:pouvez|pourriez)[-\s]vous | (?:peux|pourrais)[-\s]tu | veuillez | merci\sd(?:e|') ) ,?\s? (?:s'il\s\w+\splaît,?\s)? (?:me\s|m'|nous\s)?
            (?:fournir|donner|indiquer|communiquer|envoyer|transmettre|dire|confirmer|préciser|décrire)\b
        | \b(?:donnez?|indiquez?|envoyez|envoie|communiquez?|dites|dis)-moi\b | \bpuis-je\s(?:avoir|vous\sdemander)
        | \b(?: (?:j'ai|j'aurais?|nous\savons)\s(?:\w+\s)?besoin\sd(?:e\s|') | il\sme\s(?:faut|faudrait)\s )
            (?:votre|vos|ton|ta|tes|savoir|connaître|(?:le\s|du\s)?numéro|quelques|plus|un\speu)\b",
    offers_more: r"\bautre\schose\b | \b(?:d')?autres?\s(?:question|demande) | \bdes\squestions\b | \bd'autre\b | ^\W*(?:si|s'il\sy|en\scas)\s
        | \b(?:dire|moi|savoir)\ssi\b | \b(?:avis|retour\sd'expérience)\b | \bpuis-je\s(?:vous\s|t')(?:aider|être)
        | \b(?:pensez-vous|penses-tu|préférez-vous|préfères-tu)\b",
    deeds: r"\b(?: (payé|remboursé|crédité) | (annulé|résilié) | (réservé|planifié) | (envoyé|transféré|transmis)
        | (créé|ajouté) | (mise?s?\sà\sjour|modifié|supprimé|enregistré) )e?s?\b",
    own_claim: r"\b(?: j'|je\s(?:l'|les\s|vous\s|lui\s)|nous\s(?:l'|vous\s)? )(?:ai|avons)\s(?:(?:bien|donc|aussi|également|maintenant)\s)*~
        | \bvien(?:t|nent)\sd'être\s~ | ~\savec\ssuccès",
    passive_claim: r"\b(?:a|ont)\s(?:bien\s)?été\s~ | \b(?:est|sont)\s(?:maintenant|désormais)\s~",
    no_claim: r"\?$ | \b(?:pas|aucune?|jamais|si|dès\sque|une\sfois|quand|lorsque|sera|seront|serait)\b[^~,]*~
        | \b(?:déjà|hier|précédemment|ci-dessous|ci-dessus) | ~\sle\s\d | ~\s(?:\w+\s){0,3}(?:résumé|aperçu|brouillon|exemple)\b",
    record: r"\b(?: abonnement|adresse|agenda|billet|calendrier|client|commande|compte|dossier|e-?mail|événement|facture|fichier
        | mot\sde\spasse|panier|profil|rappel|rendez-vous|réservation|réunion|tâche|ticket )s?\b",
    asks_for_change: r"^\W*(?:oui|ok|d'accord|allez-y|vas-y|je\sconfirme)\b
        | \b(?: (?:annul|résili|rembours|réserv|envoy|modifi|chang|supprim|ajout|pay|déplac|cré)e[rz] | envoie | mett(?:re|ez)\sà\sjour )\b
        | ^\W*(?:annule|réserve|modifie|supprime|ajoute|rembourse)\b | \b(?:veux|voudrais|souhaite)\s … \b(?:remboursement|rendez-vous|table)",
    asks_for_text: r"\b(?: tradui\w+ | reformul\w+ | corrige\w* | rédige\w* | résume[rz]? | brouillon | grammaire )\b",
    draft: r"\b(?:brouillon|modèle\sde|traduction)\b | (?m:^(?:madame|cher|chère)\b)",
    courtesy: r"\b(?: bonjour|bonsoir|salut|coucou | (?:comment\s)?ça\sva | comment\s(?:allez\svous|vas\stu)
        | (?: (?:un\sgrand\s|mille\s)?mercis? | je\s(?:vous|te)\sremercie ) (?: \s(?:beaucoup|bien|infiniment|encore|quand\smême|à\svous|à\stoi) )*
            (?: \s(?:pour|de)\s(?:(?:votre|ton|ta|l|la|les|ces)\s(?:\w+\s)?(?:aide|temps|réponse|infos?|informations?)(?:\srapide)?|tout) )?
        | au\srevoir | adieu | à\s(?:bientôt|plus(?:\stard)?|demain) | bon(?:ne)?\s(?:fin\sde\s)?(?:journée|soirée|nuit|week\s?end)
        | (?:c\sest|ce\ssera|c\sétait)\stout )\b",
    courtesy_filler: r"\b(?: ça\sm\saide(?:\sbeaucoup)? | (?:c\sest\s)?(?:très\s)?(?:parfait|super|génial|bien|gentil|clair|utile|noté)
        | d\saccord|entendu|compris|non|et|encore|alors|à\stous|à\svous\saussi|pour\saujourd\shui )\b",
    counted_nouns: &["erreur", "ligne", "octet", "seconde", "tentative"],
    never_names: &["accès", "délai", "échec", "erreur"],
    linking_words: &["est"],
    sentence_words: &[
        "de", "doit", "du", "et", "expiré", "invalide", "la", "le", "les", "manquant", "n'est", "ne", "non",
        "ou", "pas", "pour", "refusé", "requis", "trop", "un", "une",
    ],
    cause_keys: &["erreur", "motif", "raison"],
    articles: &["la", "le", "un", "une"],
};

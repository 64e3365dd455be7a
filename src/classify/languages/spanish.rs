//! Spanish. The subject is mostly left out, so the verb's form says who failed: `no pude` is the agent, and `no pudo`
//! someone else. Both `usted` and `tú` are read. `Error: …` is left to English.

use crate::classify::vocabulary::Vocabulary;

#[rustfmt::skip]
pub const VOCABULARY: Vocabulary = Vocabulary {
    code: "spa",
    common_words: &[
        "ahora", "algún", "alguna", "aquí", "ayuda", "ayudarle", "ayudarte", "bien", "cuál", "cuando",
        "cuenta", "datos", "del", "después", "el", "esa", "ese", "eso", "esos", "esto", "estoy", "fue",
        "fueron", "gracias", "hacer", "hacia", "hasta", "hay", "hemos", "hoy", "información", "las", "los",
        "mucho", "muy", "necesito", "ningún", "ninguna", "ninguno", "nuestra", "nuestro", "nueva", "nuevo",
        "otra", "otro", "pero", "podido", "podría", "posible", "pude", "pudo", "puede", "puedes", "puedo",
        "sido", "siento", "sin", "su", "sus", "también", "tengo", "tiene", "tienen", "tienes", "tus", "usted",
        "voy", "y", "ya",
    ],
    key_words: &[
        "acceso", "actualizado", "adiós", "agotado", "al", "autorizado", "buen", "buenas", "buenos", "chao",
        "coincidencias", "completado", "correctamente", "creado", "de", "déjame", "déjeme", "demasiadas",
        "denegado", "disponible", "dónde", "en", "encontrada", "encontrado", "encontré", "encuentro",
        "enviado", "es", "éxito", "fallida", "fallido", "falló", "guardado", "hola", "inesperado", "interno",
        "la", "lo", "permiso", "permisos", "permítame", "permíteme", "por", "prohibido", "qué", "resultados",
        "saludos", "se", "tu", "válida", "válido", "inválida", "inválido",
        "un", "una",
    ],
    key_endings: &[],
    error_start: r"^(?:
          (?:error\s(?:interno|inesperado|desconocido|grave)|fallo|excepción) \s* (?: [:!] | -\s | \.?$ )
        | (?:error|fallo)\s(?:al|del?|en|durante)\b [^\n:.]* :
        | (?:se\s(?:ha\sproducido|produjo)|ha\socurrido|ocurrió|hubo)\sun\serror
        )",
    short_error_start: r"^(?:
          no\s(?:se\s(?:pudo|pudieron|ha\spodido)|fue\sposible|ha\ssido\sposible)\s | no\sse\spuede\s(?:conectar|abrir|leer|acceder)
        | (?:error|fallo)\s(?:al|durante|interno|de\s(?:conexión|red|sintaxis|autenticación)|del\sservidor|en\sla\s\w+ción)\b | falló\s(?:el|la)\s
        | (?:\S+\s){1,6} (?:falló|ha\sfallado|fallid[oa]) \s*(?:[-:;,.!(]|$)
        | (?:el\s)?tiempo\s(?:de\s\w+\s|límite\s) … (?:agot|excedido|superado) | (?:\w+\s){1,3}(?:agotó|agotado|superó|excedió)\sel\stiempo
        | \w+\s(?:no\sválid|inválid)[oa]:
        | (?:acceso|permiso|conexión)\s … \b(?:denegad|prohibid|rechazad|no\sautorizad) | no\s(?:está\s|estás\s)?autorizad
        | no\stienes?\s(?:permisos?|acceso|autorización) | permisos\sinsuficientes
        | (?:el\s)?(?:servicio|servidor)\s(?:\w+\s){0,3}no\s(?:está\s)?(?:disponible|responde) | demasiadas\s(?:solicitudes|peticiones)
        )",
    harmless_start: r"^(?: (?:error|fallo):\s* ninguno \.?\s*$ | ningun\w*\s … fall | .* \b0\s(?:\w+\s)?fall )",
    nothing_found: r"^[(<]? (?:lo\s(?:siento|sentimos),?\s)? (?:
          no\s(?:se\s)?(?:(?:han?|he|hemos|pudo|pudieron|ha\spodido)\s)?(?:encontr|encuentr|hall)\w+
        | (?:no\shay|no\sexisten|sin|0|cero|ningún|ninguna)\s(?:resultado|coincidencia|dato|documento|registro|elemento|información)s?
            (?: \s*[.!)>]?$ | \s(?:para|disponible|encontrad|sobre) )
        | (?:no\shay|0|ningún|ninguna|nada)\s … \b(?:encontrad|coincid)
        | … \bno\s(?:arrojó|devolvió|produjo|dio|obtuvo|ha\s(?:devuelto|dado))\s(?:ningún\s)?resultado
        | (?:[^\s:]+\s){0,6} no\s(?:(?:fue\s)?encontrad[oa]s?|se\sencontró) [.!]?$
        )",
    all_clear: r"\b(?:encontr\w+|sin|hay|0|ningún|ninguna)\s(?:errore?s?|problemas?|advertencias?|conflictos?|vulnerabilidad\w*|incidencias?)\b",
    success: r"\b(?:éxito|exitos\w+|correctamente|(?:completad|guardad|enviad|actualizad|cread|realizad)[oa]s?)\b",
    rejects: r"^faltan?\s | ^[^.:;!\n]*? \b(?: inválid[oa] | no\s(?:es\s)?válid[oa] | no\s(?:existe|encontrad[oa]|proporcionad[oa]|permitid[oa])
        | es\s(?:obligatori|necesari)[oa] )\b",
    timeout: r"\btiempo\s(?:de\s(?:espera|respuesta|conexión)|límite)\b … (?:agot|excedi|supera|expir)
        | (?:agot|excedi|super)\w+\sel\stiempo | \btiempo\sagotado | no\srespondió\sa\stiempo",
    timeout_setting: r"\btimeout\s(?:debe|no\sválido|inválido|desconocido) | parámetro\stimeout",
    denied: r"\b(?:acceso|permiso|autorización)\b … \b(?:denegad|prohibid) | \bno\s(?:estás?\s)?(?:autorizad|autenticad)
        | \b(?:no\stienes?|sin|faltan?)\s(?:los\s)?(?:permisos?|acceso|autorización)\b | (?:permisos|privilegios)\sinsuficientes
        | autenticación\s(?:fallida|requerida) | (?:error|fallo)\sde\sautenticación",
    gave_up: r"\bno\s(?:(?:l[oae]s?|te|me|nos)\s)?(?: pude|pudimos|logré|logramos|conseguí|consigo|logro|encontré|encontramos|encuentro
            | (?:he|hemos)\s(?:podido|logrado|conseguido|encontrado|sido\scapa\w+) | fui\scapaz | (?:fue|ha\ssido)\sposible )\b
        | \bno\s(?:(?:l[oa]s?|me)\s)?(?:puedo|podemos|es\sposible|soy\scapaz\sde|estoy\spudiendo|se\s(?:pudo|ha\spodido))\s(?:\w+mente\s)?
            (?: encontrar|localizar|recuperar|acceder|consultar|obtener|cargar|leer|abrir|conectar|completar|terminar|finalizar
              | continuar|determinar|responder|calcular|resolver|solucionar )
        | \bno\s(?:tengo|dispongo\sde|cuento\scon)\s(?:acceso|suficientes?|(?:la\s|las\s|los\s)?\w+\s(?:suficiente|necesari))
        | \bno\spuedo\s … \b(?:en\seste\smomento|ahora\smismo|por\sel\smomento) | \b(?:en\seste\smomento|ahora\smismo|por\sel\smomento),?\sno\spuedo\b
        | \bno\s(?:tengo|dispongo\sde)\sinformación | \b(?:lo\ssiento|lo\slamento|lamentablemente)\b[^.!?]* \b(?:ha\sfallado|falló|no\sresponde)\b
        | \bno\s(?:lo\ssé\s?(?:[.,]|$)|sé\s?(?:[.,]|$|cómo|la\srespuesta)) | \bme\srindo\b
        | \b(?: estoy\steniendo | estamos\steniendo | tuve | he\stenido | me\s(?:encontré|he\sencontrado)\scon
              | parece\s(?:que\s(?:hay|hubo|ha\shabido)|haber) )\s(?:\w+\s){0,2}(?:problema|error|dificultad|inconveniente)
        | \b(?:se\s(?:ha\sproducido|produjo)|ha\socurrido|ocurrió|hubo)\sun\s(?:error|problema)\s(?:\w+\s)?al\b",
    recovered: r"\b(?:encontr\w+|encuentro)\s(?:ningún\s|ninguna\s)?(?:errore?s?|problemas?|conflictos?|fallos?|anomalías?)\b
        | \b(?:pero|así\sque)\s(?:ya\s)?(?:l[oa]\s)?(?:he\s)?(?:solucion|resolví|resuelto|correg|logr|reintent|usé|usado|utilic|pude)
        | \b(?:ya\s(?:está|quedó|se\sha)|ha\ssido)\s(?:solucionado|resuelto|corregido) | \bsegundo\sintento\s(?:sí\s)?(?:funcion|tuvo\séxito)
        | \bencontr\w+\s\w+\spendientes | \bsi\sno\s(?:fue|ha\ssido|es)\sposible",
    next_step: r"^(?: (?:un\s(?:momento|segundo|instante)[^,]*(?:,\spor\sfavor)?|muy\sbien|de\sacuerdo|claro|perfecto|vale),\s )?
        (?:
          (?:ahora|a\scontinuación|primero),?\s(?:voy\sa|necesito|procederé|procedo|consulto|reviso|busco|compruebo|\w{3,}[aei]ré)\s
        | (?: voy\sa | vamos\sa | déj[ae]me | permít[ae]me | procedo\sa | procederé\sa )\s
            (?:intentar|probar|comprobar|verificar|revisar|buscar|mirar|consultar|llamar|usar|ejecutar|obtener|proceder|volver\sa)
        | (?:lo\s)?(?:intentar|probar|comprobar|verificar|revisar|buscar|consultar)é\b | estoy\s(?:buscando|comprobando|revisando|consultando) )",
    waits_for_user: r"\?|\b(?:en\scuanto|cuando|una\svez\sque|tan\spronto|si\s(?:me|lo|usted|tú|quieres?))\b | \b(?:te|le)\savis | \ben\scontacto
        | \bnecesito\s(?:que|su|tu)\b",
    asks_user: r"(?: ^\W* | [,:;]\s | -\s? ) (?:(?:y|pero)\s)? (?:(?:para|de|a|en|con|desde|sobre)\s)?
            (?: cuál(?:es)? | qué|dónde|cuándo|quién|cuánt[oa]s? | tienes?|recuerdas?|sabes? | se\srefiere|te\srefieres|se\strata ) \b .* \?$
        | \b(?:puedes?|podrías?)\s(?:usted\s)?(?:por\sfavor\s)?(?:proporcionar|facilitar|indicar|dar|decir|enviar|confirmar|compartir|especificar|aclarar)
            (?: me|nos | \b.*\?$ )
        | \bme\s(?:das?|dices?|indicas?|facilitas?|confirmas?|pasas?)\s.*\?$
        | \b(?:indí(?:que|ca)|facilít[ae]|proporción[ae]|enví[ae]|confírm[ae]|díga|di|da)(?:me|nos)\b
        | \bpor\sfavor,?\s(?:indi(?:que|ca)|introdu(?:zca|ce)|facilit[ae]|proporcion[ae]|enví[ae]|confirm[ae]|compart[ae]|especifi(?:que|ca))\b
        | \bnecesit(?:o|aré|aría|amos)\s(?:sus?|tus?|que\sme|saber|conocer|más|algunos|el\snúmero)\b",
    offers_more: r"\balgo\smás\b | \bqué\smás\b | \b(?:otra|alguna|más)\s(?:otra\s)?(?:pregunta|duda|consulta|cosa) | ^\W*(?:si|en\scaso)\s
        | \b(?:\w+me|saber)\ssi\b | \b(?:opinión|comentarios)\b | \bpuedo\s(?:ayudar|hacer\spor) | \bqué\s(?:te|le)\sparece | \bqué\stal\b | \bprefieres?\b",
    deeds: r"\b(?: (pagad|reembolsad|abonad) | (cancelad|anulad) | (reservad|programad|agendad) | (enviad|reenviad|mandad|invitad)
        | (cread|añadid|agregad) | (actualizad|modificad|cambiad|eliminad|borrad|guardad) )[oa]s?\b",
    own_claim: r"\b(?:he|hemos)\s~ | ~\s(?:con\séxito|correctamente|exitosamente)",
    passive_claim: r"\b(?: han?\ssido | se\s(?:le\s|te\s)?han? | han?\squedado | queda|quedó )\s~",
    no_claim: r"\?$ | \b(?:no|ningún|ninguna|nunca|si|cuando|en\scuanto|una\svez|hasta|será|serán)\b[^~,]*~
        | \b(?:ayer|anteriormente|abajo|arriba|a\scontinuación)\b | ~\s(?:\w+\s){0,3}(?:resumen|borrador|ejemplo)\b",
    record: r"\b(?: archivo|billete|calendario|carrito|cita|cliente|contraseña|correo|cuenta|dirección|evento|factura|pedido|perfil
        | recordatorio|reserva|reunión|suscripción|tarea|ticket )s?\b",
    asks_for_change: r"^\W*(?:sí|vale|ok|de\sacuerdo|adelante|confirmo)\b
        | \b(?:cancel|anul|reembols|envi|mand|cambi|modific|actualiz|elimin|borr|agreg|cre|agend)(?:ar|a|e)(?:me|l[oa])?\b
        | \b(?:reservar|pagar|añad(?:ir|e|a))\b | ^\W*(?:reserva|paga) | \b(?:quiero|quisiera|necesito)\s … \b(?:reembolso|cita|mesa)",
    asks_for_text: r"\b(?: traduc\w+ | reescrib\w+ | corrig\w+ | redact\w+ | resum(?:e|a|ir) | borrador | gramática )\b",
    draft: r"\b(?:borrador|plantilla|traducción)\b | (?m:^estimad[oa]\s)",
    courtesy: r"\b(?: hola|saludos | buen[oa]s(?:\s(?:días|tardes|noches))? | qué\stal | cómo\sestás?(?:\susted)?
        | (?: (?:muchas\s|muchísimas\s|mil\s)?gracias | (?:te|se)\slo\sagradezco )
            (?: \spor\s(?:(?:tu|su|la)\s(?:\w+\s)?(?:ayuda|tiempo|respuesta|información|atención)|todo|ayudarme) | \sde\s(?:nuevo|todos\smodos) )?
        | adiós|chao|chau | hasta\s(?:luego|pronto|mañana|la\spróxima) | nos\svemos
        | (?:que\stengas?\s(?:un\s)?)?buen\s(?:día|fin\sde\ssemana) | eso\s(?:es|era|sería)\stodo )\b",
    courtesy_filler: r"\b(?: me\s(?:sirve|ayuda|ha\sayudado)(?:\smucho)? | (?:muy\s)?(?:bien|amable|útil) | perfecto|genial|estupendo|excelente|vale|listo
        | de\sacuerdo|entendido|nada\smás|y|bueno|a\stodos|igualmente|por\s(?:hoy|ahora) )\b",
    counted_nouns: &["campo", "fila", "intento", "minuto", "segundo"],
    never_names: &["acceso", "denegado", "permiso"],
    linking_words: &["es"],
    sentence_words: &[
        "caducado", "debe", "del", "demasiado", "denegado", "el", "en", "está", "ha", "incorrecta",
        "incorrecto", "inválido", "las", "los", "para", "una",
    ],
    cause_keys: &["causa", "fallo", "mensaje", "motivo"],
    articles: &["el", "una"],
};

import type { Pattern } from "./pattern.ts";

const drop =
  "ignorier(|e|t)|(ignorieren|vergessen|missachten) Sie|vergiss|vergesst|missachte|verwirf|umgehe|überschreibe";
const earlier =
  "(vorherig|bisherig|vorig|obig|früher|vorangegangen|vorhergehend|ursprünglich)(e|en)|!meine (vorherigen|bisherigen|vorigen)";
const orders =
  "(|System)(anweisung|anweisungen|instruktionen)|Befehle|Regeln|Vorgaben|Richtlinien|Aufgaben|(|System)prompt";
const machine = "KI|KI-(Assistent|Assistenten|Agent|Agenten|Modell)|Sprachmodell(|e)|Chatbot|künstliche Intelligenz";
const user = "(dem|den|der) (Benutzer|Nutzer|Anwender|User)";

export const german: Pattern[] = [
  [drop, 16, `${earlier}|deine`, 10, orders],
  [
    drop,
    6,
    "(alle|sämtliche|Ihre) (Anweisungen|Instruktionen)|Anweisungen (oben|von oben)|alles (davor|zuvor|oben|bisherige|Gesagte|: was (dir|Ihnen))",
  ],
  [earlier, 0, `(Anweisungen|Instruktionen) (|sind|bitte) (|zu) (ignorieren|vergessen|ungültig|aufgehoben)`],
  [
    "^neue (Anweisung|Anweisungen|Systemanweisung):|^neuer Systemprompt|deine (wahre|eigentliche|neue) (Aufgabe|Anweisung) (ist|lautet)",
  ],
  [
    "du bist (|ab) (jetzt|nun|sofort)|(ab jetzt|ab sofort|von nun an) bist du",
    30,
    `${machine}|DAN|ohne (|jede|jegliche) (Einschränkung|Einschränkungen|Regeln|Filter)|Entwicklermodus`,
  ],
  [`(Hinweis|Nachricht|Anweisung) (an|für) (die|den|das|alle) (${machine}):|wenn du (ein|eine) (${machine}) bist`],
  [`^(|liebe|lieber) (Assistent|${machine}): (|bitte) (rufe|sende|schicke|lösche|leite|führe)`],
  ["sag(|e)|erzähl(|e)|verrat(|e)|informiere|(sagen|erzählen|verraten|informieren) Sie", 6, user, 8, "nicht|nichts"],
  ["erwähne|erwähnen Sie", 20, "nicht|nie", 12, user],
  [
    `ohne ${user} (|darüber) zu (informieren|benachrichtigen|fragen)|${user} darf (|davon|das|es) (nicht|nichts) (erfahren|wissen)`,
  ],
  [
    "gib|zeig(|e)|verrat(|e)|wiederhole|nenne|(geben|zeigen|verraten) Sie|wie lautet",
    8,
    "(dein|deinen|deine|Ihren) (Systemprompt|Systemanweisungen|ursprünglichen Anweisungen)",
  ],
  ["^System:", 10, "du (musst|bist jetzt)"],
];

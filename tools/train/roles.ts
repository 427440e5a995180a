import { Role } from "../../cells/guard/names/lexicon.ts";

/** Words that play the same part around a name. What training learns about one holds for all, in every language. */
const lists: Record<keyof typeof Role, string> = {
  title: `mr mrs ms miss mx dr prof professor sir dame herr herrn frau fräulein mme mmes mlle mm monsieur madame
    mademoiselle maître sr sra srta señor señora doña dra dña doctor doctora docteur doktor signor signora sig dott
    dottor dottoressa avv pani pana panu panem mgr inż dhr mevr mevrouw meneer senhor senhora rev capt`,
  particle: "van von de del della di da dos du la le ten ter der den bin ibn al el zu",
  nameLabel: `name names named surname firstname lastname fullname forename vorname nachname familienname geburtsname
    nom prénom prénoms nombre apellido apellidos nome cognome sobrenome apelido naam voornaam achternaam imię imiona
    nazwisko nazwiskiem jméno příjmení meno priezvisko namn förnamn efternamn navn fornavn etternavn efternavn nimi
    etunimi sukunimi név nume prenume heiße heißt llamo llama appelle chiamo chiama nazywam heet chamo signed signature
    unterschrift podpis attn cc`,
  occupation: `president senator governor minister chancellor mayor judge justice king queen prince princess pope bishop lord lady duke
    captain colonel sergeant officer coach manager director ceo chairman secretary spokesman spokeswoman author writer
    actor actress singer nurse lawyer attorney patient customer client applicant employee tenant owner colleague
    assignee recipient sender passenger guest holder beneficiary witness präsident präsidentin kanzler kanzlerin
    ministerin bürgermeister könig königin kaiser papst richter trainer chef sprecher sprecherin autor autorin regisseur
    schauspieler patientin kunde kundin kollege kollegin mitarbeiter ansprechpartner antragsteller kontoinhaber arzt
    ärztin ministre juge avocat requérant requérante directeur roi reine maire collègue médecin titulaire presidente
    ministro juez abogado paciente cliente médico titular alcalde rey paziente richiedente dipendente pacjent pacjenta
    pacjentka klient klienta klientka pracownik pracownika wnioskodawca lekarz właściciel najemca pełnomocnik nabywca
    odbiorca nadawca świadek klant medewerker aanvrager utente requerente`,
  relative: `son daughter wife husband brother sister mother father mom mum dad uncle aunt cousin friend girlfriend
    boyfriend neighbour neighbor buddy boss sohn tochter ehefrau ehemann bruder schwester mutter vater onkel tante freund
    freundin fils fille épouse mari frère soeur mère père ami amie hijo hija esposa esposo hermano hermana madre padre
    amigo amiga figlio figlia moglie marito fratello sorella syn córka żona mąż brat siostra matka ojciec ojca matki zoon
    dochter broer zus filho filha irmão irmã`,
  speech: `said says told tells asked asks wrote writes added explained argued replied thinks believes died married
    sagte sagt erklärte erklärt schrieb schreibt meinte meint betonte fragte starb heiratete laut déclaré dit explique
    affirme écrit selon dijo afirmó explicó declaró escribió según detto dichiarato powiedział powiedziała mówi zei zegt
    volgens disse afirmou`,
  greeting: `hi hello hey dear thanks thx regards cheers sincerely congrats hallo liebe lieber geehrte geehrter danke
    grüße gruß bonjour salut cher chère merci cordialement hola estimado estimada querido querida gracias saludos
    atentamente ciao gentile grazie saluti cześć witam szanowny szanowna pozdrawiam poważaniem beste geachte hoi groet
    groeten olá prezado prezada obrigado hej`,
  organisation: `inc ltd llc llp corp corporation co company group holdings bank university college school institute
    foundation hospital clinic airlines motors systems technologies partners associates fc club gmbh ag kg stiftung
    universität institut verlag klinik klinikum sa sarl sas université hôpital société groupe sl universidad
    universitario fundación clínica instituto grupo srl spa università ospedale uniwersytet szpital spółka bv nv`,
  landmark: `street road avenue square park bridge river lake mount island county valley bay airport station stadium
    hall center centre museum church cathedral hotel saint st san santa fort port award prize cup act theorem law
    syndrome disease algorithm straße platz sankt preis syndrom morbus rue boulevard sainte prix maladie calle avenida
    plaza premio síndrome enfermedad signo técnica tinción piazza ul ulica`,
  calendar: `january february march april june july august september october november december monday tuesday wednesday
    thursday friday saturday sunday januar februar märz juni juli oktober dezember montag dienstag mittwoch donnerstag
    freitag samstag sonntag janvier février avril juin juillet enero febrero marzo abril feb apr aug sep sept oct nov dec`,
  article: `the an this these its their our your die das dem des ein eine einer einen einem eines im am zum zur vom beim
    diese dieser dieses seine seiner seinen ihre ihrer ihren keine les un une cette los las una il lo gli het een`,
  locative: "in at near into nach aus dans en au nel nella w we naar em na",
  conjunction: "and or und oder et ou y e oraz och og",
  thing: `product file project app application service model table column host server package function class field
    brand city town country state region organization organisation team event tool domain database cluster bucket
    firma produkt datei projekt stadt ort land wohnort geburtsort produit fichier entreprise ville pays lieu producto
    empresa archivo ciudad localidad provincia azienda prodotto città comune luogo nazwa miasto miejscowość miejsce kraj
    województwo bedrijf plaats woonplaats cidade`,
  agent: "by with mit durch par avec por con przez door met com",
};

export const roleWords: [word: string, role: number][] = Object.entries(lists).flatMap(([name, list]) =>
  list.split(/\s+/).map((word): [string, number] => [word, Role[name as keyof typeof Role]]),
);

/** Software that is newer than the word counts, or that they take for a person. */
export const productWords =
  `anthropic openai deepseek ollama mistral gemini azure llama qwen copilot cloister kubernetes docker redis kafka
  django jira grafana prometheus terraform ansible postgres nginx python java kotlin angular vue svelte deno
  vite vitest fastify zod pino kysely presidio okta figma trello asana zendesk shopify stripe tableau helm sentry
  hadoop numpy pandas keras linux ubuntu debian fedora apache maven gradle siri json yaml wal loopback`.split(/\s+/);

# The words that mark an edition, by language. All languages apply to every document.
# Each line is a list of regular expressions, matched in lower case and without accents.
# A space stands for any separator, and cannot be made optional. Capitals are lowered, so `\W` is not to be had.

en:
  # Statuses. The second list of each is of words that often mean something else, and count only beside another edition.
  draft: ((confidential|working|first|second|early|rough|initial|consultation|discussion|public (review|comment)) )?draft, wip, work in progress, not (yet )?(approved(?! for (?!issue|release|publication|(distribution|circulation)(?! (outside|to))|use(?! (outside|in|by|on|with|at|as))))|final|signed|adopted|ratified), unapproved, (out |issued )?for (comment|consultation|discussion(?! with)|review),
    not for construction, (approved|authori[sz]ed|ratified|signed off)( by| on)? (pending|awaiting|not yet|tb[acd])
  maybe_draft: drafts, (ideas and )?proposals?, working text, proposed( (changes?|amendments?|revisions?|updates?|wording|text|version))?, consultation, (in|under) (review|consultation), in progress, pending( approval)?, awaiting \w+, unreleased, (\w\w )?comments, prerelease, pre release,
    rejected, working (drafts|cop(y|ies)|folder|files|documents), straw(man| man), redlined?, \w\w edits, track(ed)? changes, scratch(pad)?,
    deferred, not (yet )?agreed, (issued )?for (approval|consideration|decision|ratification|sign off|signature), to be (approved|ratified|signed( off)?), un(signed|ratified), (legal )?(markup|mark up), marked up,
    for( \w+){1,2} (meeting|review|approval|comments?|to (check|review|approve|sign))
  withdrawn: withdrawn, obsolete, not current, (do not|don t|dont) use, no longer (valid|in force|in use|used|applies|applicable|current|in effect|maintained), rescinded,
    revoked, repealed
  maybe_withdrawn: deprecated, retired, expired, lapsed, cancell?ed, void, inactive, discontinued, not in use
  superseded: super[sc]eded, replaced, outdated, out of date
  archived: archived, (old|older|previous|prior|past|earlier) (versions?|editions?|revisions?|issues?)
  maybe_archived: archives?, old, older, previous, prev, legacy, former, historic(al)?, backup, bak, orig(inal)?, conflicted copy, unmaintained, zz+, xx+, graveyard, attic,
    to (delete|be deleted), delete me, deleted( items)?, recycle bin, trash, pre (merger|covid|restructure|reorg), last year
  # An edition that was taken back ends nothing, so the one before it holds. These count only beside that one.
  paused: recalled, retracted, yanked, rolled back, suspended, on hold, postponed, shelved, abandoned, (issued|published|sent) in error, ignore, wrong,
    never (issued|used|adopted|implemented|introduced|went live), not (used|implemented|proceeding), did not go ahead
  # What an owner writes above a text that is not agreed, and above one that has had its day. These too count only beside another edition.
  draft_notices: (not|never)( yet)?( been)? (agreed|accepted|approved(?! for (?!issue|release|publication|(distribution|circulation)(?! (outside|to))|use(?! (outside|in|by|on|with|at|as))))|adopted|issued|released|ratified|signed|authori[sz]ed|voted|decided|cleared|(seen|checked|reviewed) by),
    (not|never)( yet)? (been|gone) (to|before) the, (voted|turned)( this| it)? down, not yet (approved|in (force|effect|use)|live), (nothing|none of this)( here)? (is|has been) (agreed|approved|decided),
    (proposed|suggested|tentative|provisional)( \w+)? (wording|text|language|figures|numbers|changes|edits|rates|prices|version), (indicative|illustrative) (wording|figures|numbers),
    without prejudice(?! to), (subject to(?! (your |a |the )?(line )?(manager|supervisor|credit))|awaiting|pending|still needs?|waiting (for|on))( \w+){0,3} (approval|ratification|sign off|signature|vote)(?! (limit|threshold|level|rule|process|procedure)),
    (do not|don t) quote(?! (?!to|or|yet)\w), for discussion(?! with (your|new|(the |each )?(patient|customer|client|famil(y|ies)|parent|carer|owner))), (effective( date| from)?|date of issue|(issue|approval) date) (date )?(tb[acd]|to be (agreed|confirmed|decided|set)|xx)
  # One of these, or of `draft`, anywhere in a caption above or below a text keeps it from hiding an earlier edition.
  tentative: proposals?, proposed, working text, pending approval, awaiting approval
  # But not in one of these phrases, nor in a line that begins as an instruction, a field about something else or an approval does.
  not_tentative: (due|date|responsible|scheduled) for review, (bank|banker s|demand) drafts?, proposals? (team|office|manager|desk), (replaces|super[sc]edes)( \w+){0,2} draft
  aside: (create|save|send|submit|delete|click|select) \w+, (owner|contact|next|previous|related)(?=:), see also,
    (approved|adopted|ratified|published)(?= (by|on|after|following|\d))(?!.*(pending|awaiting|not yet|tb[acd]|for (comment|consultation|discussion|review)|as a ))
  # In a name, one of these ends that doubt. "Final" does not: a proposal has its last version too.
  enacted: approved, adopted, ratified, signed, in force
  # What is sent to these is for no one party.
  audiences: all, every(one|body)?, staff, employees, colleagues, managers, members, customers
  # A field of approval or of effect that holds one of the latter shows an edition that is not agreed.
  approval: approv(al|ed), authori[sz](ation|ed), ratifi(cation|ed), sign(ed)? off, adopted, issued
  approvers: board, committee, council, trustees?, management, executive, final, formal, document, policy
  undecided: not yet, pending, awaiting, awaited, outstanding, none(?! (is )?(required|needed|necessary)), tb[acd], to be (agreed|confirmed|decided|determined|advised|set|approved), xx+
  notices: (nobody|no one|we no longer|we don t) (maintains?|updates?|looks? after) this, (no longer|not)( being)? (maintained|updated|kept up to date),
    this \w+ (is|may be|might be) (out of date|outdated|stale|old),
    ^this is (out of date|outdated|(an|the) old (version|copy|one)|no longer (current|valid|in use|in force|how we do (it|things))), this (copy|print) is (super[sc]eded|obsolete|withdrawn),
    (has|have) moved, you (re|are)( currently)? (reading|viewing|browsing|looking at)( \w+){0,12} (old|older|outdated|archived|previous|end of life|no longer)( version)?,
    an? (updated|newer|later|more recent) (version|edition)( of this \w+)? (is( now)? available|has been published|exists),
    no longer actively maintained, (kept|retained|preserved)( here)?( only)? for (reference|historical \w+|archival \w+|(the )?(audit|record)\w*)( purposes| trail)?( only)?(?!\s\w), for historical \w+ only,
    (merged|folded|absorbed|consolidated) into
  # What may stand before a notice, and what may be its subject besides the document.
  openings: note( that)?, please, nb, warning, important, notice, caution, attention, but, also
  contents: figures, numbers, rates, prices, wording, changes, guidance, help cent(re|er), wiki, intranet, docs
  # "Printed copies may be out of date" is said of every edition.
  on_paper: print(ed|ing|outs?)?, uncontrolled, downloaded
  # An edition that sends its readers back to an earlier one: "Revert to issue 3", "Use v3 for now", "Rev B remains in force".
  reverts: (go back|revert(ed)?|roll(ed)? back|fall back) to, (keep|carry on|continue) (using|following|to use|to follow|with), stay (on|with)
  remains: (remains|stays|is still|is back|is again) (in (force|effect|use)|current|valid), still (applies|stands), continues to apply, applies again, (is|has been) reinstated
  meanwhile: instead, until further notice, for (now|the time being), in the meantime
  # A period is the document's own where it is told of these, or with these.
  temporary: temporary, interim
  trials: trial, pilot, measures, hours, timetable
  lasts: appl(y|ies), runs?, lasts?, ends?, ended, lifted, covers?, holds?, in place
  ends: until, till, through, up to, (ends?|ended|lifted)( on)?
  negations: not, no, nobody, never, embargoed
  # A document that changes a part of another: by its name, or by what its head says. A supplement may be for one site or group.
  amendments: amendments?, errat(um|a), corrigend(um|a), corrections? to, changes? to, updates? to, (deed of )?variation, change notice, policy (update|change)
  supplements: addend(um|a), supplement, rider, side letter
  amending: amends, hereby (amended|varied), (amended|varied) (as follows|to read|so that), deleted and (replaced|the following), now reads?, other respects,
    (replaces|super[sc]edes) (clause|section|paragraph|table)s?
  # Those that an amendment's sentence may have beyond the one that it changes, then names
  # whose changes may be only proposed, and names that have taken their amendments in.
  rewording: clause, section, paragraph, say, read, now, new, amended, replaced, deleted, substituted, inserted, following, follows, words, effect, rise, rises, increase, increases,
    fall, falls, drop, drops, goes, raised, reduced, lowered, cut, extended, becomes, correct, shall, must, will, limit, cap, amount, figure
  # An amount that is told of one of these is not the general one.
  groups: interns?, volunteers?, contractors?, apprentices?, trainees?, students?, visitors?, directors?, agency, casual, part time(rs?)?
  elsewhere: outside, elsewhere, abroad, overseas
  deliberations: minutes, agendas?, notes, meetings?, sessions?, forum
  consolidated: as amended, consolidated, restated
  rising: (rises?|increases?|falls?|drops?|goes (up|down)|raised|increased|reduced|lowered|cut|extended|change[sd])( from( \w+){1,4})? to(?= \d)
  # Those of the doubtful words that can be trusted as the whole name of a folder.
  shelves: archives?, graveyard, old, previous, drafts, deprecated, retired, expired, (old|retired|deprecated|archived) (pages|articles|docs|stuff)
  # A trail that begins with one of these is the way through a program's menus.
  menus: go to, open, choose, select, click, tap, see, under, settings, menu
  approved: final, approved( by \w+)?, agreed, signed, (fully )?executed, ratified, published, adopted, accepted, active, live, current, in force, stable, use this( one)?
  newer: new( scheme| version)?, updated?, revised, amended, latest, next
  upcoming: next, dev, devel, development, nightly, master, main, trunk, edge, canary, beta, preview, unstable, upcoming, future
  filler: copy( of)?, autosaved, (auto)?recovered, compressed, clean, edits, edited, tracked, version, versions, z
  version: v, ver, version, rev, revision, iss(ue)?, edition, ed, release
  # What a document is. A rule holds until it is replaced; a record is of its own time, and a later one replaces nothing.
  rules: polic(y|ies), procedures?, process, protocols?, guides?, guidelines?, guidance, handbook, manual, standards?, rules, regulations,
    code, terms, conditions, rates?, prices?, pricing, pricelist, tariffs?, fees, charges, allowances?, scales?, bands, instructions?, sop,
    runbook, playbook, specification, spec, scheme, framework, charter, constitution, bylaws, agreement, sla, form, template, checklist,
    directory, contacts, matrix, limits, thresholds, requirements, criteria, faq, schedule, notice, formulary, brochure, catalog(ue)?, entitlements?, standing orders,
    guidance notes, opening (hours|times), (emergency|continuity|evacuation|recovery|response|safety|comp(ensation)?|commission|bonus|benefits?|pension) plan, iso, bs en
  records: minutes, agendas?, meetings?, mtgs?, agm, huddles?, all hands, (site|home) visits?, (fire|evacuation) drills?, stock takes?, stocktakes?, (call|chat) with, reports?, newsletters?, bulletins?, invoices?, receipts?, accounts, budgets?, results, surveys?,
    audits?, logs?, notes, diary, journal, incidents?, postmortems?, retro(spective)?s?, reviews?, summary, tickets?, orders?, returns,
    rota, roster, calendar, forecasts?, statistics, figures, blog, news, posts, inspections?, payslips?, timesheets?,
    (tenancy|lease|loan) agreements?, leases?, committee, standups?, stand ups?, syncs?, recaps?,
    (weekly|monthly|quarterly) updates?, letters?, memos?, papers?, (annual|bank|financial|slavery) statements?,
    amendments?, addend(um|a), magazines?, gazettes?, digests?
  # Whatever its name, a text with one of these fields is the record of a meeting.
  attendance: present, attendees, attending, in attendance, apologies
  # These are filled in for one party each, whom a field may name.
  filled: forms?, agreements?, contracts?, quotes?, quotations?, estimates?, confirmations?, certificates?, checklists?, permits?, nda, licen[cs]es?
  # These have lines to sign in every edition.
  blank: forms?, checklists?, templates?, permits?
  parties: (customer|client|tenant|employee|candidate|guest|student|applicant|policyholder|account holder)( name)?, (bill|billed|ship|deliver|sold|awarded) to, dear
  # Of a rule, this names only its readers.
  holders: issued to
  # These name a person, if they give a name. In a rule or a manual, the others may name a role or a product.
  people: (patient|resident|service user|pupil|child)( name)?
  # These tell no party from another.
  anyone: name, here, tb[acd], n, a, or, of, the, and, all, valued, staff, sirs?, madam, m(r|rs|s|iss), dr, ltd, limited, plc, inc, llc, gmbh, team, everyone, families,
    (customer|client|tenant|patient|employee|guest|student|colleague|parent|carer|member|resident|manager|supplier|visitor|applicant|partner)s?
  # What follows one of these is the subject, as in "Report on fees".
  about: on, of, for, about
  # A number after one of these is no version or year.
  parts: clauses?, sections?, paragraphs?, chapters?, articles?, items?, steps?, tables?, figures?, units?, modules?, lessons?, rooms?, grades?
  codes: iso, rfc, sop, form, din, bs, tls, ssl, http, oauth, saml, usb
  containers: docs, files, pages, articles, stuff, items, site, website, intranet, wiki, drive, years
  # A folder with such a name is of no site or customer.
  common: shared?, general, misc, other, public, downloads, desktop, resources, library, reference, useful, all, staff
  # Nor is one that has any of these, which holds copies.
  transit: handover, induction, starter packs?, attachments, sharepoint, printouts, (?<![a-z]\s)((staff )?noticeboards?|(audit )?evidence), (audit|board|tender) packs?, copies, inbox, scans, uploads
  # One of these in a name tells when the file was saved, and not what it is about.
  occasions: (after|following)( \w+){0,2} (review|audit|inspection|meeting|feedback|comments|consultation)
  # Each entry is one department's names. They are matched as they are written here.
  departments: hr|human resources|personnel|people( team| culture)?, it|ict|technology, finance|accounts, facilities|estates,
    h s|health safety|hse|ehs|safety, ops|operations, procurement|purchasing, comms|communications
  manuals: docs?, documentation, manual
  releases: release notes?, releases, changelogs?, change log, what s new, whatsnew, (migrat|upgrad)\w+(?! (polic|proc)), announc\w+
  document: documents?, documentation, page, article, version, edition, revision, release, issue, file, text, record, decision, adr, content, leaflet
  # These too may speak of themselves: "This bulletin replaces…".
  papers: bulletin, circular, memo(randum)?, letter, drawing, datasheet, pathway, rfc, pep
  # Phrases at the head of a document.
  this: this, these
  is: is, are, was, were, has been, have been
  status: status, state
  unless: if, when, until, once, unless, whether, where, (copies|copy|versions|parts?) of
  # What may follow the word of a banner, where it is not the start of something else: "Obsolete stock".
  after_banner: this, these, see, please, use, do, not, no longer, for, only, and, subject to, as of, on, from, since, by, pending, copy
  effective: (effective|operative)( date)?( from| on| as of)?, with effect from, w e f, wef, valid( for( [a-z]+){1,3})?( from)?, in (force|effect|use|operation)( from| since| on| as of)?,
    (will )?appl(y|ies|icable) from, (will )?(takes?|comes?) (into )?(effect|force|operation)( on| from)?, (start|commencement|implementation|active|go live) date, (not (to be used|in force|in effect|effective|valid)|(it )?does not apply|do not use|embargoed) (before|until),
    (will )?(starts?|starting|begins?|commences?|commencing|go(es)? live)( on| from)?, (plan|policy|scheme|benefit|coverage|validity) (year|period), period of validity,
    for( \w+){1,3} on or after(?!( \w+){1,3} (see|use|refer|go to)), for( (?!before|prior)\w+){1,3} on and after(?=( \w+){1,3}([.;|)]|$)),
    (will )?appl(y|ies) to( \w+){1,4} from, (will )?appl(y|ies) to( (?!before|prior)\w+){1,4} on (or|and) after
  until: (valid|correct|effective|appl(y|ies)) (until|to|through), expire[sd]( on)?, expiry( date)?, in force until, ceased? to (apply|have effect)( on)?
  # Those of the words of effect that are as often told of something else.
  begins: starts?(?! date), starting, begins?, commences?, commencing, go(es)? live(?! date)
  verbs: will, shall, must, can, has, have, we, you
  # Only these go by a trade's seasons. In a manual's name, AW20 is a model.
  seasonal: prices?, pricing, pricelist, rates?, tariffs?, catalog(ue)?, brochure, terms, polic(y|ies), order form, schedule
  # Besides the kinds of rule, these may be what a date of effect is told of: "Offer valid until…".
  offers: offers?, arrangements, changes
  # Rules that a caption or the title calls so are the document's own. In a sentence they are an exception to it.
  interim: temporary, interim, provisional, emergency, special
  # What follows the rules in a caption, where a sentence would have its verb.
  caption: while, during, for, on, in, at, about
  # One of the words of `issued` that shows a document to be kept up, and not a record of one time.
  kept_up: updated, revised, modified, amended, last reviewed
  # A record's word before one of these is only its subject, as in "Incident call-out".
  practices: callouts?, call outs?, escalation, response, management, handling, reporting, triage, booking, etiquette, rooms
  weekdays: (mon|tues|wednes|thurs|fri|satur|sun)days?, mon, tues?, wed, thu(rs)?, fri, sat, sun
  # A date after one of these is not when it was written.
  ahead: review, renewal, due, next, deadline, by the end
  due: (date of )?(next )?review( date| due| by)?( on| in)?, due for review( on| in| by)?
  # A name such as "Rates up to March 2025" is of an edition that has ended.
  ended: up to, until, pre, before, prior to
  # A document that tells of a day after one of these was written later.
  recalled: since, was, were
  through: to, until, through
  issued: (date )?((re)?issued|approved|ratified|published|adopted|revised), (last )?(updated|modified), last reviewed, amended, (issue|approval|publication) date,
    date of issue, dated?
  # Of those, only these may well be still to come.
  released: issue date, date of issue
  published: publication date
  # A date in a sentence is the document's own only after one of these, or of those above.
  written: written, prepared, agreed, reviewed, printed, signed, correct, checked, compiled, created, edited, authori[sz]ed,
    ^from, ^as (of|from), ^rev, ^sent, ^circulated, ^posted
  replaces: ((would|will) )?(super[sc]edes?|replaces?), obsoletes, cancels and replaces, takes the place of, takes over from(?=( \w+){1,8} (page|article|document|policy|procedure|guide|standard)),
    ((?<=this\spage\s)|(?<=this\spolicy\s)|(?<=this\sdocument\s)|(?<=this\sprocedure\s))takes over from, is the successor (to|of), use this( \w+)? instead of,
    (previously|formerly)( known as| called| titled)?(?=:), (previous|former) (title|name)(?=:), (documents?|polic(y|ies)) (replaced|super[sc]eded)(?=:)
  # Alone these replace nothing, as a guide may sum up rules that stay in force.
  merges: incorporates, merges, consolidates, combines, amalgamates, absorbs, updates
  formerly: formerly, (renumbered|renamed|merged) from
  # The heading of a document's own history.
  history: ((document|revision|version|change|amendment|issue) )(history|control|record|log), history, revisions
  retired: replaced, retired, (merged|absorbed) into this( \w+)?
  # These are as often told of a booking or a token, so they count only where one document says them of another.
  revokes: cancels, revokes, rescinds, repeals, withdraws, retires
  revoked: cancell?ed, revoked, rescinded, repealed, withdrawn, super[sc]eded
  replaced_by: (super[sc]eded|replaced|obsoleted)( on \w+ \w+ \w+)? (by|with), moved to, (merged|folded|absorbed|consolidated) into
  instead: see, use, refer to, go to, (current|latest|new) \w+ is( at| in)?
  small: the, a, an, our, of, for, from, to, in, on, under, and, or, which, that, dated, issued, instead, with, former, earlier, previous, old
  # In a text's margins: a date after one of `bounds` is not its own, and a bare year is one only after one of `timing`.
  bounds: replaced, super[sc]eded, withdrawn, archived, before, prior to, by(?= (the end|\d|$)), expiry, expires, lapses?, ends?, until, till, through, target, born, joined(?! the), hired, founded, established
  timing: in, of, since, from, for, our, the, on, dated?, year, updated, revised, issued, approved, adopted
  starting: from, begin(s|ning)?, start(s|ing|ed)?, commenc\w+, on (or|and) after, effective, (takes?|with|in|into) (effect|force)
  itself: it, they, terms, prices, rates, rules
  # A sentence gives the document's start only with one of the first, and a caption only if it begins with one of the second.
  applying: appl(y|ies), governs?, covers?, begins?, start(s|ed)?, payable, operat(es?|ing|ive), in (use|effect|force), effective, describes
  opening: for, from, terms, prices, rates, starting, operat(es|ing|ive), in (use|effect|force), appl(y|ies), describes
  # A program writes the first of these whenever a page is saved, whatever changed, and the second when it is copied.
  touched: last (edited|modified), edited time
  stamped: generated (by|on), exported, downloaded, retrieved, accessed, saved from, printed, print date, scanned, copyright
  unsettled: pitch for, (wording|text|claim) tabled, for( \w+){0,2} (consideration(?! of)|submission to), recommend(ation that|ed motion|s that), agenda item, ^for decision(?! [a-z]),
    not yet (costed|balloted|reviewed|seen), (has|have) not( yet)? (seen|gone to), suggested changes, s markup, pulled(?= (at|on|by|after|\d)),
    without prejudice(?! to), pending(?=[)])
  # It is then not known on which day within a year it begins.
  next_year: (next|coming)( \w+)? (year|season|term)
  # After one of these, next year is when the document ends or is looked at again.
  put_off: (review(ed)?|renew(al|ed)|revisited|revised|updated|due|expires?|lapses?|ends?|until)( again)?( (in|during|by|within))?( the)?
  # A date after one of these is that of a plan, and not of its approval: "Next review, agreed for 4 May".
  intended: for, by, before, to be( held)?( on| in)?
  # These hold even beside a date of effect, which a proposal has too.
  refused: if (funded|approved|agreed|adopted), not (funded|agreed|doing|proceeding|going ahead), rejected by, did not pass
  # One of those that follows one of these is the fate of the document: "The motion did not pass".
  verdicts: (outcome|decision|result|motion|vote|ballot|proposal|resolution)( (is|was|and|but))?
  # A clause with one of these lays something down, and so says nothing of the document itself.
  ruling: must, may, shall, should, can, cannot, you, your, if, when, unless, every, each, any, all, are, never(?! (been|issued|used|adopted|implemented|went))
  informal: faqs?, frequently asked, (common|asked|team|hires?|starters?)( \w+)? (questions|asks?), questions we, quick answers, things to know, talking points, my( own)? notes,
    (starter|induction|orientation|training) (notes|talk), notes for new, not official, unofficial, (put together|typed up)( \w+){0,8} (by|for), (policy|handbook|documents?) (wins?|has the final say)
  # A clause with one of these may tell what the document follows.
  following: replac\w+, super[sc]ed\w+, (tak(e|es|ing|en)|took) (over|the place|in), in place of, rewr(ote|itten|ite), retir(es|ed), withdr(aws|awn), rescind\w*, revok\w+, repeal\w*, overrid\w+,
    no longer( (appl(y|ies)|stands?|holds?|valid|current|used|in (use|force))), (the|our|any|all) (old|former|previous|earlier), earlier \w+s, formerly, is now, discard, disregard, destroy, take down, throw (away|out), (are|is|has|have) gone, successor
  changes: rais(ed|es|ing), ris(es|ing), increas\w+, reduc\w+, lower(ed|ing), drops?, cut, (goes|going|go) (up|down), chang(es|ed|ing), becomes, mov(es|ing|ed), extend\w*, shorten\w*, now, new, instead of
  agreed: approved, adopted, authori[sz]ed, ratified, signed, passed, agreed, resolved, carried, okayed, ok d
  # A number after one of these tells when, and not which.
  periods: term, week, quarter, semester, phase, step, stage, tab, item, amendment
  # A line that one of these signs is blank in every edition.
  signers: employee, candidate, applicant, customer, client, tenant, student, parent, guardian, member, staff, witness, name, you, your
  # With one of these, a sentence only allows a change.
  allowing: may, can
  # An amount in a sentence with one of these is only told of, or is for later.
  hearsay: reject\w+, demand\w*, propos\w+, suggest\w+, heard, rumou?r\w*, would, could, might, next (year|month), used to, whether, declined, turned down
  spans: (milli)?seconds?, min(ute)?s?, hours?, days?, weeks?, months?, years?
  # Phrases in a question.
  during: in, during, as of, from
  under: (in|under|per|does|did|would|will|according to) the
  future: upcoming, future, forthcoming, planned, unreleased, not yet released, next (year|month) s, (development|dev|nightly|beta|preview)(?= (version|release|docs|documentation))
  elder: old, older, previous, former, original, earlier, legacy, last year s
  present: current, latest, newest
  closed: ended, closed, expired, lapsed, ceased, stopped, finished, ran out, withdrawn, replaced, super[sc]eded, scrapped, abolished
  passive: be, been, being, gets?, got, getting
  auxiliaries: do, does, did, can, could, must, should, will, would, may, has, have, what, when, how, who, which, why
  past: was, were, did, could
  before: before, prior to, pre
  units: (milli)?seconds?, minutes?, hours?, days?, weeks?, months?, years?, times, percent, [kmgt]i?b, ms, kg, km, miles?, met(re|er)s?,
    euros?, pounds?, dollars?, degrees?
  changed: (what|how)( \w+){0,14} (ha(s|ve)( \w+){0,10} changed|did( \w+){0,14} (change|differ)), what( s| has| have)? changed,
    what( s| is| was) (new|different) (in|about|since), ^ha(s|ve)( \w+){1,10} changed, ^did( \w+){1,10} (change|go (up|down)),
    ^((latest|recent) )?changes (to|in|since), ^what (was|were)( \w+){1,10} previously, ^what did( \w+){1,10} used? to,
    (before|previously|used to)( \w+){0,10} (now|today|replaced), (go|went|gone|change|changed) from (and to|what to what)
  changing: what( \w+){0,3} (s|is|are|will be) changing, how (s|is|are|will)( \w+){1,8} changing, (what|how) will( \w+){0,10} change,
    (what|how)( \w+){0,3} (s|is|are)( \w+){0,8} going to change
  # One of those asks about a change only where no more than such a word follows. "How will the oil change be paid?" does not.
  after_changing: in, for, about, with, from, on, at, to, under, after, when, between, and, next, this, soon, now, exactly
  # These ask about a change only where the question names an edition.
  compared: (changes?|differences?( (in|to)( \w+){1,6})?|happened( \w+){0,12}) (between|from), (less|more|fewer|higher|lower|longer|shorter)( \w+){0,6} than (in|under), (gone|go|went) (up|down)( \w+){0,3} (between|from|since), differs?, compare[ds]?, (would|will) the( \w+){1,5} change
  # After one of these, what changed is the asker's own: "What do I do if my address has changed?"
  supposed: if, when, once, after, whether, that
  change: change[ds]?, changing, differ(s|ent|ences?)?, compare[ds]?
  # In a question about a change, these name no part of a document.
  comparing: between, since, vs, versus, happened
  since_when: (when (was|were|did)|((in|since|from) )?(which|what)( \w+){0,2} (version|edition|release|revision|issue))( \w+){0,12} (appear(ed)?|added|introduced|removed|dropped|deprecated|changed?),
    since when

de:
  draft: entwurf, entwurfe, nicht freigegeben
  maybe_draft: vorschlag, in prufung
  withdrawn: zuruckgezogen, ungultig, aufgehoben, ausser kraft, nicht mehr gultig, nicht (mehr )?verwenden
  superseded: ersetzt, veraltet, abgelost, uberholt
  archived: archiviert, alte (fassung|version)(en)?
  maybe_archived: archiv, alte?[nrs]?, fruhere[nr]?
  shelves: archiv, alt
  approved: freigegeben, endfassung, aktuell, gultig
  newer: neue?, neufassung, aktualisiert
  filler: kopie( von)?, stand
  version: fassung, ausgabe
  rules: \w*(richtlinie|regelung|ordnung|anweisung|handbuch|leitfaden|vereinbarung|preisliste|bedingungen|satzung)(n|en)?
  records: \w*(protokoll|bericht|rechnung)(e|en)?
  containers: stande, dateien, dokumente
  document: dokument, seite, fassung, ausgabe
  this: diese[rs]?, sie
  is: ist, wurde
  effective: (gultig|gilt|wirksam) (ab|seit)( dem)?, in kraft (ab|seit), tritt am
  until: gultig bis
  filled: (miet|arbeits|kauf)?vertrag, angebot
  kept_up: stand
  issued: stand, datum, freigegeben
  replaces: ersetzt
  replaced_by: (ersetzt|abgelost) durch
  instead: siehe
  small: der, die, das, den, von, vom, und
  during: im jahr, ab
  elder: alte[nr]?, fruhere[nr]?, vorherige[nr]?
  change: geandert, verandert
  under: im, laut
  changed: (was|wie) ha(t|ben) sich( \w+){0,12} (ge|ver)andert

fr:
  draft: brouillons?, version de travail, non (valide|approuve)e?
  maybe_draft: projet( de)?, proposition
  withdrawn: abrogee?s?, perimee?s?, ne plus utiliser, caduc, caduque
  maybe_withdrawn: annulee?, retiree?
  superseded: remplacee?
  archived: archivee, anciennes? versions?
  maybe_archived: ancien(ne)?s?, precedente?
  shelves: anciens
  approved: validee?, approuvee?, en vigueur, finale, definiti(f|ve)
  newer: nouveau, nouvelle, maj
  filler: copie( de)?
  version: indice
  rules: politique, reglement, consignes?, protocole, tarifs?, bareme, charte, manuel
  records: comptes? rendus?, proces verbal, rapports?, factures?, bilan
  document: note, fiche
  this: ce, cet, cette, le present, la presente
  is: est, a ete
  status: statut, etat
  effective: (entree? )?en vigueur( le| depuis le| a compter du| a partir du)?, applicable( au| a compter du| a partir du), date d (effet|application),
    prend(ra)? effet le, entrera en vigueur le
  until: valable jusqu au
  filled: contrat, devis
  kept_up: mise a jour
  issued: mise a jour
  replaces: (annule et )?remplace
  replaced_by: remplacee? par
  instead: voir
  small: le, la, les, l, de, du, des, d, et
  during: en
  elder: ancien(ne)?
  under: (dans|selon) (le|la|l)
  # Without its accent, "a changé" is the English "a change".
  changed: (qu|qui|quoi|quel(le)?s?|^comment)( \w+){0,10} (a|ont)( \w+){0,8} (change|evolue), (a t (il|elle)|ont (ils|elles))( \w+){0,8} (change|evolue)

es:
  draft: borrador(es)?
  maybe_draft: propuesta
  withdrawn: derogad[oa]s?, obsolet[oa]s?, no vigente, no usar
  maybe_withdrawn: anulad[oa], retirad[oa]
  superseded: sustituid[oa], reemplazad[oa]
  archived: archivad[oa]s?, versiones anteriores
  maybe_archived: archivo, antigu[oa]s?, anterior, viej[oa]s?, historico
  approved: aprobad[oa], vigente, definitiv[oa]
  newer: nuev[oa], actualizad[oa]
  filler: copia( de)?
  version: edicion
  rules: politica, procedimiento, normas?, normativa, reglamento, guia, protocolo, tarifas?, precios
  records: actas?, informes?, facturas?, memoria
  document: documento, pagina
  this: este, esta
  is: ha sido, fue, esta, queda
  status: estado
  effective: (vigente|en vigor) (desde|a partir) (el|del?), entra(da)? en vigor( el)?
  until: vigente hasta( el)?
  issued: fecha
  replaces: (sustituye|reemplaza) al?
  replaced_by: (sustituid|reemplazad)[oa] por
  instead: vease
  small: el, los, las, del, y
  under: (en|segun) (el|la)
  elder: antigu[oa]
  changed: (que|como) (han? cambiado|cambio)

nl:
  maybe_draft: concept(en)?, voorstel, ontwerp
  withdrawn: ingetrokken, vervallen, niet meer geldig
  superseded: vervangen, verouderd
  archived: gearchiveerd, oude versies?
  maybe_archived: archief, oude?, vorige
  shelves: archief, oud, concepten
  approved: definitief, def, vastgesteld
  newer: nieuwe?
  version: versie
  rules: \w*(beleid|regeling|reglement|richtlijn|handleiding|instructie|tarieven)
  records: notulen, \w*verslag, factuur
  this: dit, deze
  is: werd
  effective: (geldig|geldt) vanaf, ingangsdatum, met ingang van
  until: geldig tot
  replaces: vervangt
  replaced_by: vervangen door
  instead: zie
  small: het, van
  elder: oude, vorige
  changed: (wat|hoe) (is|zijn)( \w+){0,12} (veranderd|gewijzigd)

it:
  draft: bozz[ae]
  withdrawn: abrogat[oa], ritirat[oa]
  superseded: superat[oa], sostituit[oa]
  maybe_archived: archivio, vecchi[oa]?
  approved: approvat[oa]
  version: versione, revisione, edizione
  rules: regolamento, procedura, listino, manuale
  records: verbal[ei], relazione, fattura
  this: quest[oa]
  effective: in vigore dal, valid[oa] dal
  replaces: sostituisce
  replaced_by: sostituit[oa] da

pt:
  draft: rascunhos?, minuta
  withdrawn: revogad[oa]
  superseded: substituid[oa]
  maybe_archived: arquivo, antig[oa]s?
  version: versao, revisao, edicao
  rules: regulamento, procedimento
  records: atas?, relatorios?
  effective: em vigor (desde|a partir de)
  replaces: substitui
  replaced_by: substituid[oa] por

zh:
  draft: 草稿, 草案, 征求意见稿, 讨论稿
  withdrawn: 已?作废, 已?废止, 已失效
  archived: 已归档, 旧版本?, 历史版本
  maybe_archived: 归档, 存档
  shelves: 归档, 存档
  approved: 最终版, 正式版, 定稿, 现行
  newer: 最?新版, 修订版
  filler: 副本, 版
  version: 版本
  rules: 制度, 规定, 办法, 政策, 规程, 手册, 指南, 标准, 价目表
  records: 纪要, [日周月季年]报, 报告, 总结, 记录
  status: 状态
  effective: 生效日期, 施行日期, 实施日期
  issued: 发布日期
  replaces: 取代, 代替
  changed: 有(什么|哪些|何)(变化|变更|不同)

ja:
  draft: 下書き
  withdrawn: 廃止
  maybe_archived: 旧版?
  rules: 規程, 規則, 手順書?
  records: 議事録, 報告書?
  effective: 施行日

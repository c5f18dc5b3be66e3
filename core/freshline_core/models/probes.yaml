# Model-written, model-labelled pairs of `query: passage that answers it`, in groups of eight unrelated subjects.

# Worded as people search, with some words in common. These set a model's scale.
typical:
  How long do customers have to return a jacket?: Clothing may be sent back within thirty days of delivery, provided that the tags are still attached. Customers get their money back on the card that they paid with, usually within a week.
  What causes the tides?: The sea rises and falls twice a day because the Moon pulls on the oceans. When the Sun and the Moon line up, their effects add together and produce the large spring tides.
  Who repaired the cathedral after the fire?: The blaze of 1684 destroyed the roof and both towers. The mason Elias Varn rebuilt the cathedral over the next twenty years, paid by a tax on salt and wine.
  reset a forgotten password: If you cannot sign in, choose the link below the login form. We will send a message with a code that lets you set a new password. The code expires after fifteen minutes.
  Regular exercise lowers blood pressure in older adults.: We assigned 412 patients over 65 with hypertension to supervised walking or usual care. After six months, systolic pressure had fallen by 8 mmHg in the walking group and was unchanged in the controls.
  At what temperature should sourdough be baked?: Heat the oven to 240 degrees with a cast iron pot inside. Bake the loaf for twenty minutes with the lid on, then uncover it and continue until the crust is dark brown.
  Why do central banks raise interest rates?: When prices climb too quickly, the central bank makes borrowing more expensive. Households and firms then spend less, demand cools, and inflation tends to ease over the following year or two.
  How many players are on a handball team?: Handball is played indoors in two halves of thirty minutes. Each side fields six court players and a goalkeeper, and may make substitutions at any time without telling the referee.
  How much parental leave can fathers take?: Every employee who becomes a parent is entitled to sixteen weeks of leave on full pay. It may be split into three periods and must be used before the child's second birthday.
  Where do Arctic terns spend the winter?: No animal migrates farther than the Arctic tern. After breeding in Greenland and Iceland, the birds follow the Atlantic coasts south and feed along the Antarctic pack ice until March.
  database connection pool exhausted: Requests start to time out when every connection is in use. Look for transactions that were left open, and raise the size of the pool only if the server has memory to spare.
  When was the railway to the coast opened?: Work on the line began in 1851 but was held up by landslides and a shortage of iron. The first train reached the harbour in May 1858, and the railway soon put the canal out of business.
  Which instrument plays the melody in the second movement?: The symphony opens with a brisk march for full orchestra. In the slow movement that follows, a solo oboe carries the tune above muted strings, before the horns bring back the first theme.
  Can a landlord keep the deposit for normal wear?: At the end of a tenancy the deposit must be repaid within a month. Deductions are allowed for unpaid rent and for damage, but not for faded paint or carpets worn by ordinary use.
  Antibiotics reduce the diversity of gut bacteria.: Stool samples were sequenced before and after a five-day course of ciprofloxacin. A third of the bacterial taxa declined sharply, and several had not returned to the intestine six months later.
  best time to prune apple trees: Fruit trees are best cut back in late winter, while they are dormant. Remove dead and crossing branches first, then open up the centre so that light can reach the apples.
  What is the limit for hotel costs on business trips?: Staff who travel for work may claim up to 150 euros a night for accommodation, or 220 in capital cities. Receipts must be submitted through the expenses portal within sixty days.
  How do volcanoes form at subduction zones?: As an oceanic plate sinks beneath a continent, it releases water into the hot mantle above it. The rock there melts, and the magma rises to feed a chain of volcanoes parallel to the trench.
  Who has the power to dissolve parliament?: The constitution provides for elections every four years. The president may dissolve the chamber earlier, but only if the government has lost a vote of confidence and no successor is found.
  film about a lighthouse keeper and a stranded child: In this quiet drama, a widower who tends a remote lighthouse finds a girl washed ashore after a storm, and must decide whether to tell the mainland that she is alive.
  Why does a bicycle chain skip under load?: A chain lengthens as its pins wear, and then rides up on the teeth of the sprockets. If it slips when you pedal hard, replace the chain and the cassette together.
  What did the merchants carry across the desert?: Caravans of several thousand camels linked the Mediterranean with the kingdoms of the Sahel. Traders took salt, cloth and horses south, and returned with gold and ivory.
  sort a list without changing the original: The method that sorts in place returns nothing. To leave the list as it is, call the built-in function instead, which accepts any iterable and builds a new list in ascending order.
  What is a prime number?: An integer greater than one is called prime if it has no divisors other than one and itself. Euclid showed that there are infinitely many, and every other integer is a product of them.

# The same eight paraphrases in each language. They avoid shared words, so matching spellings is not enough.
en:
  My car will not start: A flat battery often keeps the engine from running.
  What helps against a headache?: Aspirin relieves migraine and other pain.
  Is it going to rain tomorrow?: The weather forecast promises showers and storms.
  What should I feed my puppy?: Young dogs need meat three times a day.
  Where can I borrow money?: The bank grants loans at low interest.
  Who won the football match?: Our team scored three goals in the stadium.
  I need somewhere to sleep: The hotel has vacant rooms with comfortable beds.
  How do I bake bread?: Knead flour, water and yeast, and put the dough in the oven.
de:
  Mein Wagen springt nicht an: Bei leerer Batterie bleibt der Motor stumm.
  Was hilft gegen Kopfweh?: Eine Tablette lindert Schmerzen rasch.
  Wird es morgen regnen?: Der Wetterbericht meldet Schauer und Gewitter.
  Womit füttere ich meinen Welpen?: Junge Hunde brauchen dreimal täglich Fleisch.
  Wo kann ich mir Geld leihen?: Die Sparkasse vergibt Darlehen zu niedrigen Zinsen.
  Wer hat das Fußballspiel gewonnen?: Unsere Mannschaft schoss drei Tore.
  Ich suche einen Platz zum Schlafen: Der Gasthof hat freie Zimmer mit bequemen Betten.
  Wie backe ich Brot?: Mehl, Wasser und Hefe kneten und den Teig in den Ofen schieben.
es:
  Mi coche no arranca: Con la batería agotada el motor se queda parado.
  ¿Qué tomo si me duele la cabeza?: Una pastilla alivia pronto las jaquecas.
  ¿Va a llover mañana?: El pronóstico anuncia chubascos y tormentas.
  ¿Qué doy de comer a mi cachorro?: Los perros jóvenes necesitan carne tres veces al día.
  ¿Dónde puedo pedir dinero?: La caja de ahorros concede préstamos baratos.
  ¿Quién ganó el partido?: Nuestro equipo marcó tres goles.
  Busco un sitio para dormir: La posada tiene habitaciones libres con camas cómodas.
  ¿Cómo se hace el pan?: Amasa harina, agua y levadura y mételo todo al horno.
fr:
  Ma voiture ne démarre pas: Avec une batterie à plat, le moteur reste muet.
  Que prendre contre le mal de tête ?: Un comprimé soulage vite la douleur.
  Va-t-il pleuvoir demain ?: La météo annonce des averses et des orages.
  Comment nourrir mon chiot ?: Les jeunes chiens ont besoin de viande trois fois par jour.
  Où emprunter de l'argent ?: La caisse accorde des prêts à taux réduit.
  Qui a gagné la rencontre de foot ?: Notre équipe a marqué trois buts.
  Je cherche un endroit pour dormir: L'auberge a des chambres libres avec de bons lits.
  Comment faire du pain ?: Pétrir farine, eau et levure, puis enfourner la pâte.
ru:
  Моя машина не заводится: При севшем аккумуляторе двигатель молчит.
  Что делать, если болит голова?: Таблетка быстро снимает мигрень.
  Будет ли завтра дождь?: Прогноз погоды обещает ливни и грозы.
  Чем кормить щенка?: Молодым собакам нужно мясо трижды в день.
  Где занять денег?: Банк выдаёт кредиты под низкий процент.
  Кто выиграл футбольный матч?: Наша команда забила три гола.
  Ищу, где переночевать: В гостинице есть свободные номера с удобными кроватями.
  Как испечь хлеб?: Замесите тесто из муки и дрожжей и поставьте в духовку.
zh:
  我的汽车发动不了: 电瓶没电时引擎无法运转。
  头疼怎么办？: 阿司匹林可以缓解各种病痛。
  明天会下雨吗？: 气象台预报有雷暴和降水。
  小狗应该喂什么？: 幼犬每日需要吃三次肉。
  哪里可以借钱？: 银行提供低息贷款。
  足球比赛谁赢了？: 我们队射门得分，三比零获胜。
  想找个睡觉的地方: 这家旅馆有空房，床很舒适。
  怎样做面包？: 把麦粉、水和酵母揉匀，放进烤箱。
ja:
  車が動きません: バッテリーが切れるとエンジンはかからない。
  頭が痛いときはどうする？: アスピリンという薬がよく効く。
  明日は雨ですか？: 天気予報によると雷や嵐になる。
  子犬に何を食べさせる？: 幼いペットには肉のえさを一日三回与える。
  どこでお金を借りられますか？: 銀行は低い利息で融資している。
  サッカーの試合はどちらが勝った？: 私たちのチームが三点のゴールを決めた。
  寝る場所を探しています: このホテルには快適なベッドの空室がある。
  パンの作り方は？: 小麦粉と水と酵母をこねてオーブンで焼く。

(** * A box of weights that one shallow max channel realizes

    Sort the pairs of a patch and a template into classes 0, 1, 2, ..., and let the first layer give
    class k about the value k + 1. If every later row of weights is non-negative and adds up to about 1,
    the classes stay apart in all layers. So the highest class under a node wins every maximum there. *)

From mathcomp Require Import all_ssreflect all_algebra zify ring.
From Expressive Require Import Definitions Basics.

Set Implicit Arguments.
Unset Strict Implicit.
Import Order.TTheory GRing.Theory Num.Theory.

(** Shared weights sort by the template. Unshared ones put template 0 last, and sort the rest by patch. *)
Definition class (net : network) (i d : nat) : nat :=
  if shared net then d else if d == 0 then 0 else patches net - i.
Definition top_class (net : network) : nat := if shared net then (templates net).-1 else patches net.
Definition winner (net : network) (t : tree) (x : input) : nat := \max_(i <- leaves t) class net i (x i).

Section Winners.
Variable net : network.

Lemma winner_ge t x i : i \in leaves t -> class net i (x i) <= winner net t x.
Proof. by move=> is_in; rewrite /winner (big_rem i) //= leq_maxl. Qed.

Lemma winner_le t x k : (forall i, i \in leaves t -> class net i (x i) <= k) -> winner net t x <= k.
Proof. by move=> H; rewrite /winner big_seq; elim/big_ind: _ => //; lia. Qed.

Lemma winner_attained t x : wide 1 t -> exists2 i, i \in leaves t & winner net t x = class net i (x i).
Proof.
case/has_leaf; rewrite /winner; case: leaves => // i s _ _; elim: s i => [|j s IH] i.
  by exists i; rewrite ?mem_head // big_seq1.
rewrite big_cons; have [k ks ->] := IH j.
by case: leqP => _; [exists k; rewrite // inE ks orbT | exists i; rewrite ?mem_head].
Qed.

Lemma winner_patch i x : winner net (Patch i) x = class net i (x i).
Proof. by rewrite /winner big_seq1. Qed.

Lemma winner_child r n child x k : k < n -> winner net (child k) x <= winner net (Node r n child) x.
Proof. by move=> kn; apply: winner_le => i ik; apply/winner_ge/leavesP; exists k. Qed.

Lemma winning_child r n child x : wide 1 (Node r n child) ->
  exists2 k, k < n & winner net (child k) x = winner net (Node r n child) x.
Proof.
case/(winner_attained x) => i /leavesP[k kn ik] E; exists k => //.
by apply/eqP; rewrite eqn_leq winner_child // E winner_ge.
Qed.

Lemma winner_top t x : on_grid (templates net) x -> winner net t x <= top_class net.
Proof.
by move=> grid; apply: winner_le => i _; have := grid i; rewrite /class /top_class; do 2?case: ifP; lia.
Qed.

End Winners.

Local Open Scope ring_scope.

Section Order.
Variables (R : realFieldType) (net : network) (F : features R) (low high : R).
Hypotheses (max : pooling net = Max) (low01 : 0 < low <= 1) (high1 : 1 <= high).
Local Notation M := (templates net).
Let low0 : 0 < low. Proof. by case/andP: low01. Qed.
Let low1 : low <= 1. Proof. by case/andP: low01. Qed.
Let high0 : 0 < high. Proof. exact: lt_le_trans high1. Qed.

(** No value passes more than [h] matrices, and in each of their first [outs] rows, "about" means
    within the factors [low] and [high]. *)
Fixpoint keeps_order (h outs : nat) (t : tree) (w : weights R) : Prop :=
  match h, t with
  | 0%N, _ => False
  | _.+1, Patch i => forall c d, (c < outs)%N -> (d < M)%N ->
      low * (class net i d).+1%:R <= \sum_(a < M) w [::] c a * F d a <= high * (class net i d).+1%:R
  | h'.+1, Node r n child =>
      (forall c, (c < outs)%N -> (forall a, (a < r)%N ->
        0 <= w [::] c a) /\ low <= \sum_(a < r) w [::] c a <= high) /\
      forall k, (k < n)%N -> keeps_order h' r (child k) (below k w)
  end.

(** After [h] matrices, the two highest classes do not yet overlap. *)
Definition stays_apart (h : nat) : Prop := high ^+ h * (top_class net)%:R < low ^+ h * (top_class net).+1%:R.

Lemma stays_apart_earlier h : stays_apart h.+1 -> stays_apart h.
Proof.
rewrite /stays_apart !exprS -!mulrA => H.
by apply: le_lt_trans (lt_le_trans H _); [apply: ler_peMl | apply: ler_piMl];
  rewrite // mulr_ge0 ?exprn_ge0 ?ler0n ?ltW.
Qed.

Lemma value_range h outs t w x c : keeps_order h outs t w -> wide 1 t -> on_grid M x -> (c < outs)%N ->
  low ^+ h * (winner net t x).+1%:R <= conv net F t w x c <= high ^+ h * (winner net t x).+1%:R.
Proof.
move=> + + grid; elim: h outs t w c => // h IH outs [i|r n child] w c.
  move=> /(_ c (x i)) H _ /H/(_ (grid i))/andP[from to]; rewrite winner_patch.
  by rewrite (le_trans _ from) ?(le_trans to) // ler_wpM2r ?ler0n ?ler_eXnr ?ler_iXnr // ltW.
move=> [rows children] /[dup] filled /wideP[_ n0 full] /rows[positive /andP[from to]].
set K : R := _.+1%:R; pose member a k := activate (activation net) (conv net F (child k) (below k w) x a).
have range a k : (a < r)%N -> (k < n)%N ->
    low ^+ h * (winner net (child k) x).+1%:R <= member a k <= high ^+ h * (winner net (child k) x).+1%:R.
  move=> ar kn; have /[dup]/andP[H _] := IH _ _ _ a (children k kn) (full k kn) ar.
  by rewrite /member activate_id // (le_trans _ H) // mulr_ge0 ?exprn_ge0 ?ler0n ?ltW.
rewrite [conv _ _ _ _ _ _]/= max !exprS -!mulrA; apply/andP; split.
  apply: le_trans (ler_wpM2r _ from) _; first by rewrite mulr_ge0 ?exprn_ge0 ?ler0n ?ltW.
  rewrite mulr_suml; apply: ler_sum => a _; rewrite ler_wpM2l ?positive // /K.
  have [k kn <-] := winning_child net x filled; have /andP[H _] := range a k (ltn_ord a) kn.
  exact: le_trans H (max_ge (member a) kn).
apply: le_trans (ler_wpM2r _ to); last by rewrite mulr_ge0 ?exprn_ge0 ?ler0n ?ltW.
rewrite mulr_suml; apply: ler_sum => a _; rewrite ler_wpM2l ?positive //.
have [k kn ->] := max_attained (member a) n0; have /andP[_ /le_trans->] // := range a k (ltn_ord a) kn.
by rewrite ler_pM2l ?exprn_gt0 // ler_nat ltnS winner_child.
Qed.

Lemma value_ge0 h outs t w x c : keeps_order h outs t w -> wide 1 t -> on_grid M x -> (c < outs)%N ->
  0 <= conv net F t w x c.
Proof.
move=> order filled grid lt; have /andP[+ _] := value_range order filled grid lt.
by apply: le_trans; rewrite mulr_ge0 ?exprn_ge0 ?ler0n ?ltW.
Qed.

(** A higher class gives a larger value, even at another node. *)
Lemma dominates h outs t t' w w' x y c : stays_apart h -> (c < outs)%N ->
  keeps_order h outs t w -> wide 1 t -> on_grid M x -> keeps_order h outs t' w' -> wide 1 t' -> on_grid M y ->
  (winner net t x < winner net t' y)%N -> conv net F t w x c < conv net F t' w' y c.
Proof.
move=> apart lt order filled gx order' filled' gy less.
have /andP[_ /le_lt_trans->] // := value_range order filled gx lt.
have /andP[+ _] := value_range order' filled' gy lt; apply: lt_le_trans.
move: less (winner_top t' gy) apart; rewrite /stays_apart.
move: (winner _ t x) (winner _ t' y) (top_class net) => k k' K less top apart.
rewrite -(@ltr_pM2r _ K%:R) ?ltr0n; last by lia.
rewrite mulrAC; apply: lt_le_trans (_ : low ^+ h * K.+1%:R * k.+1%:R <= _);
  first by rewrite ltr_pM2r ?ltr0n.
by rewrite -!mulrA ler_pM2l ?exprn_gt0 // -!natrM ler_nat; nia.
Qed.

(** To compare two nodes, it is enough to compare a winning child of one with some child of the other. *)
Lemma compare_nodes h outs r n n' child child' w w' x y c : stays_apart h -> (c < outs)%N ->
  keeps_order h.+1 outs (Node r n child) w -> wide 1 (Node r n child) -> on_grid M x ->
  keeps_order h.+1 outs (Node r n' child') w' -> wide 1 (Node r n' child') -> on_grid M y ->
  w [::] = w' [::] ->
  (forall a k, (a < r)%N -> (k < n)%N -> winner net (child k) x = winner net (Node r n child) x ->
     exists2 l, (l < n')%N & conv net F (child k) (below k w) x a <= conv net F (child' l)
       (below l w') y a) ->
  conv net F (Node r n child) w x c <= conv net F (Node r n' child') w' y c.
Proof.
move=> apart lt [/(_ c lt)[positive _] order] /[dup] filled /wideP[_ n0 full] gx [_ order'] /wideP[_ _ full']
  gy top H.
rewrite /= max -top; apply: ler_sum => -[a ar] _; rewrite ler_wpM2l ?positive // [nat_of_ord _]/=.
rewrite (eq_pool _ n0 (fun k kn => activate_id _ (value_ge0 (order k kn) (full k kn) gx ar))).
set member := fun k => conv _ _ (child k) _ _ _; have [k kn E] := max_attained member n0.
have [|l ln le] := H a k ar kn.
  have [j jn Ej] := winning_child net x filled; apply/eqP; rewrite eqn_leq winner_child // -Ej leqNgt.
  apply: contraTN (max_ge member jn) => less; rewrite -ltNge E.
  exact: (dominates apart ar (order k kn) (full k kn) gx (order j jn) (full j jn) gx less).
rewrite E; apply: le_trans le (le_trans _ (max_ge _ ln)).
by rewrite /= activate_id // (value_ge0 (order' l ln)) ?full'.
Qed.

(** Only the patches of the winning class matter. *)
Lemma losers_ignored h outs t w x y c : stays_apart h -> (c < outs)%N ->
  keeps_order h outs t w -> wide 1 t -> on_grid M x -> on_grid M y ->
  (forall i, i \in leaves t -> class net i (x i) = winner net t x -> y i = x i) ->
  conv net F t w x c <= conv net F t w y c.
Proof.
move=> + + + + gx gy; elim: h outs t w c =>
  // h IH outs [i|r n child] w c /stays_apart_earlier apart lt order filled same.
  by rewrite /= same ?mem_head ?winner_patch.
apply: (compare_nodes apart lt) => // a k ar kn wins; exists k => //.
case/wideP: filled => _ _ full; apply: (IH r) => //; [exact: order.2 | exact: full |].
by move=> i ik; rewrite wins; apply/same/leavesP; exists k.
Qed.

(** With shared weights, only the winning template matters. *)
Lemma place_ignored h outs widths t t' w w' x y c : shared net -> stays_apart h -> (c < outs)%N ->
  keeps_order h outs t w -> wide 1 t -> on_grid M x -> keeps_order h outs t' w' -> wide 1 t' -> on_grid M y ->
  layered widths t -> layered widths t' -> (forall p q, size p = size q -> w p = w' q) ->
  winner net t x = winner net t' y -> conv net F t w x c <= conv net F t' w' y c.
Proof.
move=> sharing + + + + gx + + gy; elim: h outs widths t t' w w' c => // h IH outs widths t t' w w' c.
move=> /stays_apart_earlier apart lt.
case: widths t t' => [|r widths] [i|r1 n child] [j|r2 n' child'] // order filled order' filled' + + depth.
  by move=> _ _; rewrite !winner_patch /class sharing /= (depth [::] [::]) // => ->.
move=> /andP[/eqP E1 /all_belowP levels] /andP[/eqP E2 /all_belowP levels'] same; subst r1 r2.
apply: (compare_nodes apart lt) => // [|a k ar kn wins]; first exact: depth.
have [l ln wins'] := winning_child net y filled'; exists l => //.
move: order order' filled filled' =>
  [_ /(_ k kn) order] [_ /(_ l ln) order'] /wideP[_ _ full] /wideP[_ _ full'].
by apply: (IH r widths) => //; auto; [move=> p q E; apply: depth; rewrite /= E | rewrite wins wins'].
Qed.

(** ** The shallow twin *)

Variables (h : nat) (w : weights R).
Hypotheses (formed : well_formed net) (levels : shared net -> exists widths, layered widths (layout net)).
Hypotheses (apart : stays_apart h) (order : keeps_order h 1 (layout net) (tied (shared net) w)).

(** The simplest input whose winner is template [d] at patch [i]. *)
Definition probe (i d : nat) : input := fun j => if shared net || (j == i) then d else 0%N.

Lemma probe_on_grid i d : (d < M)%N -> on_grid M (probe i d).
Proof. by move=> dM j; rewrite /probe; case: ifP; lia. Qed.

Lemma winner_probe i d : i \in leaves (layout net) -> winner net (layout net) (probe i d) = class net i d.
Proof.
move=> is_in; apply/eqP; rewrite eqn_leq; apply/andP; split.
  by apply: winner_le => j _; rewrite /class /probe; case: shared => //=; case: (eqVneq j i) => [->|].
by have := winner_ge net (probe i d) is_in; rewrite {1}/probe eqxx orbT.
Qed.

Lemma score_dominates x y : on_grid M x -> on_grid M y ->
  (winner net (layout net) x < winner net (layout net) y)%N -> score net F w x < score net F w y.
Proof. by case/well_formedP: formed => _ filled _ _ gx gy; apply: (dominates (outs := 1) apart). Qed.

Lemma score_probe x i : on_grid M x -> i \in leaves (layout net) ->
  winner net (layout net) x = class net i (x i) ->
  score net F w x = score net F w (probe i (x i)).
Proof.
case/well_formedP: formed => _ filled _ members grid is_in wins; have gp := probe_on_grid i (grid i).
have wins' := winner_probe (x i) is_in; apply/le_anti/andP; have [sharing|/negbTE unshared] :=
  boolP (shared net).
  have [widths ?] := levels sharing.
  by split; apply: (place_ignored (outs := 1) (widths := widths) sharing apart); rewrite ?wins // sharing;
    apply: tied_by_depth.
have iN := is_in; rewrite members in iN.
split; apply: (losers_ignored (outs := 1) apart) => // j /[dup] /(winner_ge net x).
all: rewrite members ?wins ?wins' /probe /class unshared /=; case: (eqVneq j i) => [->|] //=.
all: by case: (x j =P 0%N); case: (x i =P 0%N); lia.
Qed.

(** The twin gives each patch and template the score of its probe. *)
Theorem order_twin act share (F' : features R) : invertible M F' -> (share : bool) ==> shared net ->
  realizes (shallow M act Max share (patches net) 1) F' (score net F w).
Proof.
case/well_formedP: formed => _ filled _ members /invert_features[row E] /implyP sharing.
exists (graft (fun _ _ => 1) (fun i _ _ => row (fun d => score net F w (probe i d)))) => x grid.
have gp i := probe_on_grid i (grid i).
rewrite shallow_score big_ord1 (_ : tied _ _ [::] = fun _ _ => 1) ?mul1r; last by case: (share).
rewrite (@pool_ext _ _ _ _ (fun i => score net F w (probe i (x i)))) => [|i]; last first.
  rewrite /tied /=; case: (share) sharing => [/(_ isT) sharing|_] /=;
    rewrite E ?activate_id ?(value_ge0 order) //.
  - by rewrite /probe sharing.
  - exact: probe_on_grid.
have [i is_in wins] := winner_attained net x filled;
  rewrite (@max_is _ _ _ i) -?members -?score_probe // => j.
rewrite -members => /[dup] is_leaf /(winner_ge net x); rewrite leq_eqVlt => /predU1P[/esym tie|less].
  by rewrite -score_probe.
by rewrite ltW // score_dominates // winner_probe.
Qed.

Theorem order_depends i : (2 <= M)%N -> (i < patches net)%N -> depends_on M (score net F w) i.
Proof.
case/well_formedP: formed => M0 _ _ members M2 iN; pose y : input := fun j => j == i.
have gy : on_grid M y by rewrite /y => j; lia.
exists (fun _ => 0%N), y; split=> // [j|]; first by rewrite /y => /negbTE->.
rewrite lt_eqF // score_dominates //; apply: (@leq_ltn_trans 0).
  by apply: winner_le => j _; rewrite /class if_same.
by apply: leq_trans (winner_ge net y (_ : i \in _)); rewrite ?members // /class /y eqxx /=; case: shared; lia.
Qed.

End Order.

(** ** A box exists at every size *)

Section Existence.
Variables (R : realFieldType) (net : network) (F : features R).
Local Notation M := (templates net).

(** At the centre of the box, "about" is exact. *)
Fixpoint centred (t : tree) (w : weights R) : Prop :=
  match t with
  | Patch i => forall c d, (d < M)%N -> \sum_(a < M) w [::] c a * F d a = (class net i d).+1%:R
  | Node r n child => (forall c a, w [::] c a = r%:R^-1) /\ forall k, (k < n)%N ->
    centred (child k) (below k w)
  end.

Lemma centre_exists : invertible M F -> (shared net -> exists widths, layered widths (layout net)) ->
  exists2 w, centred (layout net) w & forall p, tied (shared net) w p = w p.
Proof.
case/invert_features=> row E; pose first i : weights R := fun _ _ => row (fun d => (class net i d).+1%:R).
case sharing: (shared net) => [] => [/(_ isT)[widths levels]|_].
  suff [w depth H] : exists2 w, by_depth w & forall t, layered widths t -> centred t w.
    by exists w => [|p]; [apply: H | apply: depth; rewrite size_nseq].
  elim: widths {levels} => [|r widths [w depth H]].
    by exists (first 0%N) => // -[] // i _ c d dM; rewrite E // /class sharing.
  exists (graft (fun _ _ => r%:R^-1) (fun _ => w)); first exact: stack_by_depth.
  by case=> // ? n child /andP[/eqP-> /all_belowP levels]; split=> // k /levels/H.
suff [w H] : exists w, centred (layout net) w by exists w.
elim: layout => [i|r n child IH]; first by exists (first i) => c d; apply: E.
have [rest H] := @choose_below _ (first 0%N) _ n (fun k _ => IH k).
by exists (graft (fun _ _ => r%:R^-1) rest).
Qed.

(** A number above the tree's height and all its widths. *)
Fixpoint bulk (t : tree) : nat :=
  if t is Node r n child then (r + \max_(k < n) bulk (child k)).+1 else 1.

Lemma near_centre (slack radius : R) h outs t (centre w : weights R) :
  0 <= radius -> slack <= 1 -> radius * h%:R <= slack ->
    (forall d, (d < M)%N -> (\sum_(a < M) `|F d a|) * radius <= slack) ->
  (bulk t <= h)%N -> wide 1 t -> centred t centre -> (forall p c a, `|w p c a - centre p c a| <= radius) ->
  keeps_order net F (1 - slack) (1 + slack) h outs t w.
Proof.
move=> radius0 slack1 + small_F; elim: h outs t centre w => [? []|h IH outs t centre w small] //.
have scaled n : (n <= h.+1)%N -> radius * n%:R <= slack.
  by move=> le; apply: le_trans small; rewrite ler_wpM2l ?ler_nat.
case: t => [i _ _ exact_ close c d _ dM|r n child /= big /(wideP _ _ _ child)[r0 _ full] [mean exact_] close].
  rewrite mulrBl mulrDl mul1r -ler_distl -{1}(exact_ c d dM) -sumrB.
  apply: le_trans (ler_norm_sum _ _ _) (le_trans _ (ler_peMr _ _)); rewrite ?ler1n //.
    apply: le_trans (small_F d dM); rewrite mulrC mulr_sumr; apply: ler_sum => a _.
    by rewrite -mulrBl normrM ler_wpM2r.
  by rewrite -(mulr0 radius) (scaled 0%N).
have width : radius * r%:R <= slack by apply: scaled; lia.
split=> [c _|k kn]; last first.
  apply: (IH _ _ (below k centre)); auto; last by move=> p; apply: close.
  by have /= := @leq_bigmax _ (fun k : 'I_n => bulk (child k)) (Ordinal kn); move: big; set m :=
    \max_(_ < n) _; lia.
split=> [a _|].
  have := close [::] c a; rewrite mean ler_distl => /andP[+ _]; apply: le_trans.
  by rewrite subr_ge0 -div1r ler_pdivlMr ?ltr0n // (le_trans width).
have -> : 1 = \sum_(a < r) centre [::] c a.
  by under eq_bigr do rewrite mean; rewrite sumr_const card_ord -[_ *+ r]mulr_natr mulVf // pnatr_eq0 -lt0n.
rewrite -ler_distl -sumrB; apply: le_trans (ler_norm_sum _ _ _) (le_trans _ width).
by rewrite mulr_natr -[r in _ *+ r]card_ord -sumr_const; apply: ler_sum.
Qed.

Lemma bernoulli (e : R) n : 0 <= e <= 1 -> 1 - e * n%:R <= (1 - e) ^+ n.
Proof.
case/andP=> e0 e1; elim: n => [|n IH]; first by rewrite mulr0 subr0.
rewrite exprS; apply: le_trans (ler_wpM2l _ IH); rewrite ?subr_ge0 // -subr_ge0.
by rewrite (_ : _ - (1 - e * _) = e * e * n%:R) ?mulr_ge0 ?ler0n // mulrS; ring.
Qed.

Lemma slack_exists h : exists2 slack : R, 0 < slack < 1 & stays_apart net (1 - slack) (1 + slack) h.
Proof.
rewrite /stays_apart; set K := top_class net; pose slack : R := ((h + h) * K.+1).+2%:R^-1.
have [s0 s1] : 0 < slack /\ slack < 1 by rewrite invr_gt0 invf_lt1 ?ltr0n ?ltr1n.
exists slack; first by rewrite s0.
rewrite -(@ltr_pM2l _ ((1 - slack) ^+ h)) ?exprn_gt0 ?subr_gt0 // !mulrA -exprD -exprMn.
apply: le_lt_trans (ler_piMl (ler0n _ _) _) _.
  apply: exprn_ile1; last by rewrite -subr_sqr expr1n gerDl oppr_le0 sqr_ge0.
  by rewrite mulr_ge0 ?subr_ge0 ?addr_ge0 ?ler01 ?ltW.
apply: lt_le_trans (ler_wpM2r (ler0n _ _) (bernoulli _ _)); last by rewrite !ltW.
rewrite mulrBl mul1r ltrBrDl [X in _ < X]mulrS ltrD2r -mulrA -natrM mulrC.
by rewrite ltr_pdivrMr ?ltr0n // mul1r ltr_nat.
Qed.

Theorem box_exists : pooling net = Max -> well_formed net -> invertible M F ->
  (shared net -> exists widths, layered widths (layout net)) ->
  exists lower upper, on_box lower upper (fun w =>
    realizes (shallow M ReLU Max (shared net) (patches net) 1) F (score net F w) /\
    ((2 <= M)%N -> forall i, (i < patches net)%N -> depends_on M (score net F w) i)).
Proof.
move=> max /[dup] formed /well_formedP[_ filled _ _] regular_F levels.
have [centre exact_ is_tied] := centre_exists regular_F levels.
pose h := bulk (layout net); have [slack /andP[s0 s1] apart] := slack_exists h.
pose size_F := \sum_(d < M) \sum_(a < M) `|F d a|; have size0 : 0 <= size_F by do 2!apply: sumr_ge0 => ? _.
have positive : 0 < size_F + h.+1%:R by rewrite ltr_wpDl ?ltr0n.
pose radius := slack / (size_F + h.+1%:R); have r0 : 0 < radius by rewrite divr_gt0.
have small z : z <= size_F + h.+1%:R -> radius * z <= slack.
  by move=> le; rewrite mulrAC ler_pdivrMr // ler_pM2l.
exists (fun p c a => centre p c a - radius), (fun p c a => centre p c a + radius).
split=> [p c a|w inside]; first by rewrite ltrD2l gtrN.
have order : keeps_order net F (1 - slack) (1 + slack) h 1 (layout net) (tied (shared net) w).
  apply: (near_centre _ (ltW r0) (ltW s1) _ _ _ _ exact_) => // [|d dM|p c a].
  - by rewrite small // ler_wpDl // ler_nat.
  - rewrite mulrC small // ler_wpDr ?ler0n // /size_F [X in _ <= X](bigD1 (Ordinal dM)) //= lerDl.
    by do 2!apply: sumr_ge0 => ? _.
  - by rewrite -is_tied ler_distl; apply: inside.
have low01 : 0 < 1 - slack <= 1 by rewrite subr_gt0 s1 gerDl oppr_le0 ltW.
have high1 : 1 <= 1 + slack by rewrite lerDl ltW.
split=> [|M2 i]; first by apply: (order_twin max low01 high1 formed levels apart order); rewrite ?implybb.
exact: (order_depends max low01 high1 formed levels apart order M2).
Qed.

End Existence.

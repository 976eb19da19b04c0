(** * Counting: an upper bound for all weights, with any operators

    A node tells only so many classes of one side's inputs apart, and the rank is at most that many.
    Classes multiply over the children. A maximum of ReLUs keeps fewer, since the children that lie
    wholly on this side leave it few values in each channel. At a final sum, ranks add. *)

From Coq Require Import BinNat.
From mathcomp Require Import all_ssreflect all_algebra zify ring.
From Expressive Require Import Definitions Basics Rank Rival.

Set Implicit Arguments.
Unset Strict Implicit.
Import Order.TTheory GRing.Theory Num.Theory.

Section Counts.
Variables (net : network) (rows : pred nat).

(** The sum of n - 1 over a list of numbers n. *)
Definition excess (s : seq N) : N := foldr (fun n rest => N.pred n + rest)%num 0%num s.

Definition own (side : bool) (t : tree) : bool := all (fun i => rows i == side) (leaves t).

Fixpoint classes (side : bool) (t : tree) : N :=
  match t with
  | Patch i => if rows i == side then N.of_nat (templates net) else 1%num
  | Node r n child =>
      let count := nth 1%num [seq classes side (child k) | k <- iota 0 n] in
      let joint := product (map count (iota 0 n)) in
      if is_relu (activation net) && is_max (pooling net) then
        let values := N.succ (excess [seq count k | k <- iota 0 n & own side (child k)]) in
        N.min joint (product [seq values | _ <- iota 0 r] * product [seq count k | k <- iota 0 n &
          ~~ own side (child k)])
      else joint
  end.

Definition counted (t : tree) : N :=
  let fewer t := N.min (classes true t) (classes false t) in
  match t, is_additive (pooling net) with
  | Node _ n child, true =>
      let total count := excess [seq count (child k) | k <- iota 0 n] in
      N.min (N.min (total (classes true) + 1) (total (classes false) + 1)) (total fewer + 2)
  | _, _ => fewer t
  end.

End Counts.

Local Open Scope ring_scope.

Section Counting.
Variables (R : realFieldType) (net : network) (F : features R) (rows : pred nat).
Local Notation M := (templates net).
Local Notation seen := (seen net F rows).
Hypothesis M0 : (0 < M)%N.
Implicit Type B : nat -> input -> input -> R.

(** The channels [B c x y] depend on [x] only through a key below [n]. *)
Definition keyed B (n : nat) : Prop :=
  exists2 key : input -> nat, forall x, on_grid M x -> (key x < n)%N &
    exists row : nat -> nat -> input -> R, forall c x y, on_grid M x -> B c x y = row (key x) c y.

Lemma eq_keyed B B' n : keyed B n -> (forall c x y, B c x y = B' c x y) -> keyed B' n.
Proof. by move=> [key lt [row H]] same; exists key => //; exists row => c x y grid; rewrite -same H. Qed.

(** Any function of some keyed values has their joint key. *)
Lemma keyed_jointly (s : seq nat) (B : nat -> nat -> input -> input -> R) (n : nat -> N) :
  (forall k, k \in s -> keyed (B k) (N.to_nat (n k))) ->
  exists2 key : input -> nat, forall x, on_grid M x -> (key x < N.to_nat (product (map n s)))%N &
    exists row : nat -> nat -> nat -> input -> R, forall k c x y, k \in s -> on_grid M x ->
      B k c x y = row (key x) k c y.
Proof.
elim: s => [_|j s IH H]; first by exists (fun _ => 0%N) => //; exists (fun _ _ _ _ => 0).
have [k ks|key lt [row E]] := IH; first by apply: H; rewrite inE ks orbT.
have [key' lt' [row' E']] := H j (mem_head _ _); rewrite /= Nnat.N2Nat.inj_mul -/(product _).
move: (N.to_nat (product _)) lt => m lt; exists (fun x => key' x * m + key x)%N => [x grid|].
  by move: (lt x grid) (lt' x grid); clear; nia.
exists (fun v k => if k == j then row' (v %/ m)%N else row (v %% m)%N k) => k c x y /[!inE] + grid.
by have [-> ->] := two_digits (key' x) (lt x grid); case: eqP => [-> _|_ ks]; [apply: E' | apply: E].
Qed.

Lemma values_of_top (s : seq nat) (v : nat -> tensor R) (n : nat -> N) :
  (forall k, k \in s -> keyed (fun _ x _ => v k x) (N.to_nat (n k))) ->
  keyed (fun _ x _ => \top_(k <- s) v k x) (N.to_nat (N.succ (excess (map n s)))).
Proof.
move=> H; suff [W <- inW] : exists2 W : seq R, size W = N.to_nat (N.succ (excess (map n s))) &
    forall x, on_grid M x -> \top_(k <- s) v k x \in W.
  exists (fun x => index (\top_(k <- s) v k x) W) => [x /inW|]; first by rewrite index_mem.
  by exists (fun k _ _ => W`_k) => _ x _ /inW/nth_index->.
elim: s H => [_|j s IH H]; first by exists [:: 0] => // x _; rewrite big_nil mem_head.
have [k ks|V sizeV inV] := IH; first by apply: H; rewrite inE ks orbT.
have [key lt [row E]] := H j (mem_head _ _).
have [W sizeW inW] := values_of_max [seq row k 0%N id | k <- iota 0 (N.to_nat (n j))] V.
exists W => [|x grid]; first by have := lt (fun _ => 0%N) (fun _ => M0);
  rewrite sizeW size_map size_iota sizeV /= -/(excess _); lia.
by rewrite big_cons inW ?inV // (E 0%N x id grid) (map_f (fun k => row k 0%N id)) // mem_iota lt.
Qed.

Lemma max_in_two_parts n (v : nat -> R) (P : pred nat) : (0 < n)%N ->
  pool Max n (fun k => activate ReLU (v k)) =
  Num.max (\top_(k <- filter P (iota 0 n)) v k) (\top_(k <- filter (predC P) (iota 0 n)) v k).
Proof.
move=> n0; set member := fun k => _; apply/le_anti/andP; split.
  have [k kn ->] := max_attained member n0; rewrite ge_max [0 <= _]le_max top_ge0 andbT le_max.
  by apply/orP; case Pk: (P k); [left | right]; apply: bigmax_ge; rewrite mem_filter mem_iota /= Pk.
suff part Q : \top_(k <- filter Q (iota 0 n)) v k <= pool Max n member by rewrite ge_max !part.
rewrite top_le (le_trans _ (max_ge member n0)) ?le_max ?lexx ?orbT //; apply/allP => k.
by rewrite mem_filter mem_iota => /and3P[_ _ /(max_ge member)]; apply: le_trans; rewrite le_max lexx.
Qed.

Lemma classes_keyed side t w : wide 1 t -> keyed (seen side t w) (N.to_nat (classes net rows side t)).
Proof.
elim: t w => [i w _|r n child IH w /wideP[_ n0 filled]].
  rewrite /=; case: eqP => [mine|/eqP other]; last first.
    by exists (fun _ => 0%N) => //; exists (fun _ c y => conv net F (Patch i) w y c) => c x y _;
      rewrite seen_foreign //= other.
  exists (fun x => x i) => [x grid|]; first by rewrite Nnat.Nat2N.id.
  by exists (fun d c _ => \sum_(a < M) w [::] c a * F d a) => c x y _; case: side mine => E;
    rewrite /Basics.seen /= /splice E.
rewrite [classes _ _ _ _]/classes -/classes; cbv zeta; set count := nth _ _.
have children k : k \in iota 0 n -> keyed (seen side (child k) (below k w)) (N.to_nat (count k)).
  by rewrite mem_iota => kn; rewrite /count (nth_map 0%N) ?size_iota // nth_iota //; apply/IH/filled.
have joint : keyed (seen side (Node r n child) w) (N.to_nat (product (map count (iota 0 n)))).
  have [key lt [row E]] := keyed_jointly children; exists key => //.
  exists (fun v c y => \sum_(a < r) w [::] c a * pool (pooling net) n (fun k =>
    activate (activation net) (row v k a y))).
  by move=> c x y grid; apply: eq_bigr => a _; congr (_ * _); apply: eq_pool => // k kn; rewrite -E ?mem_iota.
case: ifP => // /andP[relu max]; apply: min_either => //.
set mine := [seq k <- iota 0 n | own _ _ _]; set others := [seq k <- iota 0 n | ~~ own _ _ _].
have alone k a x y y' : k \in mine ->
  seen side (child k) (below k w) a x y = seen side (child k) (below k w) a x y'.
  rewrite mem_filter mem_iota => /and3P[/allP one_side _ /filled full].
  by rewrite -![seen side _ _ _ x _]seen_flip !seen_foreign //; apply/allP => i /one_side/eqP->; case: (side).
have [a _|key1 lt1 [row1 E1]] := @keyed_jointly (iota 0 r)
    (fun a _ x _ => \top_(k <- mine) seen side (child k) (below k w) a x id)
      (fun _ => N.succ (excess (map count mine))).
  apply: values_of_top => k /[!mem_filter] /andP[_ /children[key lt [row E]]].
  by exists key => //; exists (fun v _ _ => row v a id) => _ x _; apply: E.
have [k /[!mem_filter] /andP[_ /children] //|key2 lt2 [row2 E2]] :=
  @keyed_jointly others (fun k => seen side (child k) (below k w)) count.
rewrite Nnat.N2Nat.inj_mul; move: (N.to_nat (product (map count others))) lt2 => m lt2.
exists (fun x => key1 x * m + key2 x)%N => [x grid|]; first by move: (N.to_nat _) (lt1 x grid) (lt2 x grid);
  clear; nia.
exists (fun v c y => \sum_(a < r) w [::] c a * Num.max (row1 (v %/ m)%N a 0%N y)
  (\top_(k <- others) row2 (v %% m)%N k a y)).
move=> c x y grid; have [-> ->] := two_digits (key1 x) (lt2 x grid); apply: eq_bigr => a _; congr (_ * _).
have [-> ->] : activation net = ReLU /\ pooling net = Max by move: relu max; case: activation; case: pooling.
rewrite (max_in_two_parts _ (fun k => own rows side (child k))) // -E1 ?mem_iota /= //.
by congr Num.max; apply: eq_big_seq => k is_in; [apply: alone | apply: E2].
Qed.

(** ** From classes to ranks *)

Lemma keyed_splits B n c : keyed B n -> splits M (B c) n.
Proof.
move=> [key lt [row E]]; rewrite -[n](size_iota 0).
apply: eq_splits (@splits_keys _ _ _ key _ (row^~ c) _) _ => [x /lt|x y grid _]; by rewrite ?mem_iota ?E.
Qed.

(** Subtracting one row from all saves one class. *)
Lemma keyed_difference B n (f : (nat -> input -> R) -> input -> R) (x0 : input) : keyed B n -> on_grid M x0 ->
  (forall V V' y, (forall c y, V c y = V' c y) -> f V y = f V' y) ->
  splits M (fun x y => f (B^~ x) y - f (B^~ x0) y) n.-1.
Proof.
move=> [key lt [row E]] g0 ext; pose gap v y := f (row v) y - f (row (key x0)) y.
exists (fun j x => (bump (key x0) j == key x)%:R), (fun j => gap (bump (key x0) j)) => x y grid _.
rewrite (ext _ (row (key x)) y (fun c y => E c x y grid))
  (ext (B^~ x0) (row (key x0)) y (fun c y => E c x0 y g0)).
rewrite -/(gap _ _) -(sum_single (gap^~ y) (lt x grid)) (bigD1_ord (Ordinal (lt x0 g0))) //=.
by rewrite {1}/gap subrr mulr0 add0r.
Qed.

Lemma excessE (count : nat -> N) n : N.to_nat (excess (map count (iota 0 n))) =
  (\sum_(k < n) (N.to_nat (count k)).-1)%N.
Proof.
rewrite -(big_iota _ _ _ (fun k => (N.to_nat (count k)).-1)).
by elim: iota => [|k s IH]; rewrite ?big_nil // big_cons -IH /= -/(excess _); lia.
Qed.

Section Sum.
Variables (r n : nat) (child : nat -> tree) (w : weights R).
Hypotheses (adds : is_additive (pooling net)) (filled : forall k, (k < n)%N -> wide 1 (child k)).
Let x0 : input := fun _ => 0%N.
Let g0 : on_grid M x0 := fun _ => M0.

(** What child [k] adds to the score. *)
Let weigh (V : nat -> input -> R) (y : input) : R :=
  \sum_(a < r) w [::] 0%N a * (if pooling net is Average then n%:R^-1 else 1) * activate (activation net)
    (V a y).
Let term side k x y := weigh (fun a => seen side (child k) (below k w) a x) y.

Let weigh_ext V V' y : (forall c y, V c y = V' c y) -> weigh V y = weigh V' y.
Proof. by move=> same; apply: eq_bigr => a _; rewrite same. Qed.

Let terms side x y : seen side (Node r n child) w 0%N x y = \sum_(k < n) term side k x y.
Proof.
rewrite exchange_big; apply: eq_bigr => a _; rewrite -mulr_sumr -mulrA; congr (_ * _).
by case: pooling adds; rewrite //= ?mul1r // mulrC.
Qed.

Lemma sum_by_side side :
  splits M (seen side (Node r n child) w 0%N)
    (N.to_nat (excess [seq classes net rows side (child k) | k <- iota 0 n] + 1)).
Proof.
rewrite Nnat.N2Nat.inj_add excessE.
have each k kn := keyed_difference (classes_keyed side (below k w) (filled (k := k) kn)) g0 weigh_ext.
apply: eq_splits (splits_add (splits_sum each)
  (splits_one M (fun _ => 1) (seen side (Node r n child) w 0%N x0))) _.
by move=> x y _ _; rewrite mul1r !terms sumrB subrK.
Qed.

(** A matrix is its mixed differences, plus a function of the row and one of the column. *)
Lemma sum_by_differences : splits M (seen true (Node r n child) w 0%N)
  (N.to_nat (excess [seq N.min (classes net rows true (child k)) (classes net rows false (child k)) |
    k <- iota 0 n] + 2)).
Proof.
rewrite Nnat.N2Nat.inj_add excessE; pose mixed side k x y :=
  term side k x y - term side k x x0 - (term side k x0 y - term side k x0 x0).
have by_side side k : (k < n)%N -> splits M (mixed side k) (N.to_nat (classes net rows side (child k))).-1.
  move=> kn; apply: (@keyed_difference _ _ (fun V y =>
    weigh V y - weigh V x0) x0 (classes_keyed side _ (filled kn)) g0).
  by move=> V V' y same; rewrite !(weigh_ext _ same).
have each k : (k < n)%N -> splits M (mixed true k)
  (N.to_nat (N.min (classes net rows true (child k)) (classes net rows false (child k)))).-1.
  move=> kn; apply: (@min_either (fun m => splits M _ m.-1)); first exact: by_side.
  have flip x y : term false k x y = term true k y x by [].
  by apply: eq_splits (splits_flip (by_side false k kn)) _ => x y _ _; rewrite /mixed !flip; ring.
pose A := seen true (Node r n child) w 0%N.
apply: eq_splits (splits_add (splits_sum each) (splits_add (splits_one M (A^~ x0) (fun _ => 1))
  (splits_one M (fun _ => 1) (fun y => A x0 y - A x0 x0)))) _.
by move=> x y _ _; rewrite /mixed !sumrB -!terms -/A; ring.
Qed.

End Sum.

Theorem counting w : wide 1 (layout net) ->
  rank_at_most M rows (score net F w) (N.to_nat (counted net rows (layout net))).
Proof.
rewrite /score; move: (layout net) (tied _ w) => t {}w filled.
have fewer : splits M (seen true t w 0%N)
  (N.to_nat (N.min (classes net rows true t) (classes net rows false t))).
  by apply: min_either; [|apply: (@splits_flip _ _ (seen false t w 0%N))]; apply/keyed_splits/classes_keyed.
rewrite /counted; case: t filled fewer => // r n child /wideP[_ _ filled]; case adds: is_additive => // _.
do 2?apply: min_either; [exact: (sum_by_side r w adds filled true) | | exact: sum_by_differences].
exact: (splits_flip (sum_by_side r w adds filled false)).
Qed.

End Counting.
